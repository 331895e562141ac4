package main

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"supercode/bus"
	"supercode/scripts/lab/world"
)

// releaseVariable makes the test binary act as the CLI of another release.
const releaseVariable = "TEST_AS_RELEASE"

func TestMain(m *testing.M) {
	if release := os.Getenv(releaseVariable); release != "" {
		bus.Version = release
		main()
	}
	os.Exit(m.Run())
}

// TestScripts runs testdata/*.txtar, each in a world of its own.
func TestScripts(t *testing.T) {
	world.SkipIfShort(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			w, err := world.New()
			if err != nil {
				return err
			}
			env.Vars = append(w.Environ(), "WORK="+env.WorkDir)
			env.Defer(func() {
				if err := w.Close(); err != nil {
					t.Error(err)
				}
			})
			_, err = world.Binaries()
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "keep": keep},
	})
}

// exits N PROGRAM ARGS... runs a program, which must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

var messageID = regexp.MustCompile(`m-[0-9a-f]{24}`)

// keep NAME [FILE] sets a variable to the first message id in FILE, or else on stdout.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	file := append(args, "stdout")[1]
	id := messageID.FindString(ts.ReadFile(file))
	if id == "" {
		ts.Fatalf("%s has no message id", file)
	}
	ts.Setenv(args[0], id)
}
