package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestForceEndsAFrozenDaemon(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "worker")
	w.Must(t, "message", "send", "worker", "kept")
	pid, err := w.DaemonPID()
	must.Pass(t, err)
	must.Pass(t, syscall.Kill(pid, syscall.SIGSTOP))
	if stop := w.Run("daemon", "stop", "--force"); stop.Code != 0 || !strings.Contains(stop.Stderr, "killed") {
		_ = syscall.Kill(pid, syscall.SIGCONT)
		t.Fatal(stop)
	}
	if inbox := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "worker"); len(inbox) != 1 {
		t.Errorf("the next daemon has %+v", inbox)
	}
}

func TestAStopWhoseCallerHasGivenUpIsDropped(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "who")
	c, err := client.Dial(w.State)
	must.Pass(t, err)
	defer c.Close()
	if _, err := client.Call(world.Context(t), c, bus.StopDaemon, bus.Shutdown{WhenIdle: true, Waiter: "_INBOX.gone"}); err == nil {
		t.Error("the daemon stopped")
	}
}

func TestTheDaemonsLogIsBounded(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	must.Pass(t, w.State.Make())
	must.Pass(t, os.WriteFile(w.State.DaemonLog(), []byte(strings.Repeat("an old line\n", 800_000)), 0o600))
	w.Must(t, "who")
	if log := w.DaemonLog(); len(log) > 2<<20 || !strings.HasPrefix(log, "an old line\n") || !strings.Contains(log, "msg=started") {
		t.Errorf("it has %d bytes, from %.30q", len(log), log)
	}
}
