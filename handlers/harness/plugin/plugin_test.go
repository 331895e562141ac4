package plugin

import (
	"bufio"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// echo is a terminal that prints its mail.
const echo = `const door = openDoor(process.argv[2], (mail) => (console.log(JSON.stringify(mail.text)), "started"));
await door.listening;
door.publish({ id: "one", state: "idle" });
console.log("ready");
process.stdin.resume();`

func TestDoor(t *testing.T) {
	w := world.ForTest(t)
	// The home is too long for the path of a socket.
	survey, script := Survey{Harness: "pi", Home: w.Home + "/" + strings.Repeat("h", 100)}, w.Dir+"/echo.mjs"
	must.Pass(t, os.WriteFile(script, []byte(Script+echo), 0o600))
	terminal := w.Command(t.Context(), "node", script, survey.Home)
	must.Get(terminal.StdinPipe())(t)
	printed := bufio.NewReader(must.Get(terminal.StdoutPipe())(t))
	must.Pass(t, terminal.Start())
	must.Get(printed.ReadString('\n'))(t)
	found := must.Get(survey.Sessions(t.Context()))(t)
	if len(found) != 1 || found[0].Process.PID != terminal.Process.Pid || found[0].Door != bus.PluginDoor {
		t.Fatalf("it found %+v", found)
	}
	session := found[0].Session

	must.Pass(t, terminal.Process.Signal(syscall.SIGSTOP))
	if _, err := survey.Deliver(t.Context(), session, harness.Input{Text: "while suspended"}); !errors.Is(err, harness.ErrBusy) {
		t.Errorf("a suspended terminal gave %v", err)
	}
	must.Pass(t, terminal.Process.Signal(syscall.SIGCONT))
	long := strings.Repeat("日本", bus.MaxBody/6)
	must.Get(survey.Deliver(t.Context(), session, harness.Input{Text: long}))(t)
	if line := must.Get(printed.ReadString('\n'))(t); line != `"`+long+"\"\n" {
		t.Errorf("the terminal got %.40q", line)
	}

	must.Pass(t, terminal.Process.Kill())
	_ = terminal.Wait() // it was killed
	if _, err := survey.Deliver(t.Context(), session, harness.Input{Text: "too late"}); !errors.Is(err, harness.ErrNoSession) {
		t.Errorf("a killed terminal gave %v", err)
	}
	found = must.Get(survey.Sessions(t.Context()))(t)
	if entries := must.Get(Entries(survey.Home))(t); len(found)+len(entries) > 0 {
		t.Errorf("it found %+v, and left %+v", found, entries)
	}
}
