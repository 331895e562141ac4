package main

import (
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// The signal is SIGTERM, since tests that run in a shell's background ignore SIGINT.
func TestAnInterruptedWaitNamesItsMessage(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "slow")
	asking := w.Start("message", "ask", "slow", "Still there?")
	id := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "slow", "--wait")[0].ID
	must.Pass(t, asking.Cmd.Process.Signal(syscall.SIGTERM))
	if result := asking.Wait(); !strings.Contains(result.Stderr, id+" was interrupted") || !strings.Contains(result.Stderr, "signal: terminated") {
		t.Errorf("it ended with %v", result)
	}
	w.Must(t, "message", "reply", id, "--as", "slow", "yes")
	if answer := w.Must(t, "message", "wait", id); answer != "yes" {
		t.Errorf("the answer is %q", answer)
	}
}
