package terminal_test

import (
	"testing"

	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

func TestACommandGetsItsSizeVariablesAndKeys(t *testing.T) {
	w := world.ForTest(t)
	options := terminal.Options{Width: 61, Height: 17, Env: map[string]string{"WORD": "end;"}}
	term := terminal.ForTest(t, w, options, "sh", "-c", `stty size; read line; echo "$line/$WORD/$HOME";`)
	term.MustShow(t, "17 61")
	term.MustSubmit(t, "typed;")
	term.MustShow(t, "typed;/end;/"+w.Home)
	if err := term.Wait(world.Context(t)); err != nil {
		t.Fatal(err)
	}
}
