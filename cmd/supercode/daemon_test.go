package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestTwentyAtOnceInALongHomeStartOneDaemon(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.State = home.Dir(filepath.Join(w.Dir, strings.Repeat("long home ", 20), "state"))
	w.Env[home.Variable] = string(w.State)
	var running []*world.Running
	for i := range 20 {
		running = append(running, w.Start("agent", "create", fmt.Sprint("worker-", i)))
	}
	for _, r := range running {
		must.Pass(t, r.Wait().Err())
	}
	if agents := world.MustJSON[[]bus.Peer](t, w, "agent", "list"); len(agents) != 20 {
		t.Errorf("%d agents, want 20", len(agents))
	}
	if starts := strings.Count(w.DaemonLog(), "msg=started"); starts != 1 {
		t.Errorf("%d daemons started:\n%s", starts, w.DaemonLog())
	}
}

func TestWaitsOutliveTheDaemon(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	for _, name := range []string{"worker", "reader"} {
		w.Must(t, "agent", "create", name)
	}
	watch := w.Start("message", "watch", "--json")
	must.Pass(t, watch.Stderr.Await(world.Context(t), "Watching"))
	inbox := w.Start("message", "inbox", "--as", "reader", "--wait")
	until := w.Start("message", "send", "worker", "--until", "delivered", "slow")
	must.Pass(t, watch.Stdout.Await(world.Context(t), "slow"))
	ask := w.Start("message", "ask", "worker", "alive?")
	must.Pass(t, watch.Stdout.Await(world.Context(t), "alive?"))

	// After a crash they bring the daemon back. Nothing else runs a command that would.
	pid, err := w.DaemonPID()
	must.Pass(t, err)
	restarted := awaitStart(t, w)
	must.Pass(t, syscall.Kill(pid, syscall.SIGKILL))
	restarted()

	// After a stop they leave it alone.
	pid, err = w.DaemonPID()
	must.Pass(t, err)
	must.Pass(t, syscall.Kill(pid, syscall.SIGTERM))
	for _, r := range []*world.Running{watch, ask, until} {
		must.Pass(t, r.Stderr.Await(world.Context(t), "waiting for it to be started again"))
	}
	if status := w.Run("daemon", "status"); status.Code != exitFailed {
		t.Fatalf("a stopped daemon came back: %v", status)
	}

	// The watcher is frozen while the daemon returns, so it has a gap to fill.
	must.Pass(t, watch.Cmd.Process.Signal(syscall.SIGSTOP))
	w.Must(t, "message", "send", "reader", "wake up")
	mail := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "worker")
	if len(mail) != 2 {
		t.Fatalf("want each message once, got %v", mail)
	}
	w.Must(t, "message", "reply", mail[1].ID, "--as", "worker", "still here")
	must.Pass(t, watch.Cmd.Process.Signal(syscall.SIGCONT))
	for r, want := range map[*world.Running]string{ask: "still here", inbox: "wake up", until: "delivered to worker"} {
		if result := r.Wait(); result.Code != 0 || !strings.Contains(result.Stdout, want) {
			t.Errorf("want %q: %v", want, result)
		}
	}
	must.Pass(t, watch.Stdout.Await(world.Context(t), "still here"))
	for _, body := range []string{"slow", "alive?", "wake up", "still here"} {
		if seen := strings.Count(watch.Stdout.String(), `"body":"`+body+`"`); seen != 1 {
			t.Errorf("watch showed %q %d times", body, seen)
		}
	}
}

// awaitStart gives a function that returns once a daemon has started since the call.
func awaitStart(t *testing.T, w *world.World) func() {
	before := len(w.DaemonLog())
	tail := w.Background(w.Command(world.Context(t), "tail", "-c", fmt.Sprint("+", before+1), "-f", w.State.DaemonLog()))
	return func() {
		must.Pass(t, tail.Stdout.Await(world.Context(t), "msg=started"))
		tail.Kill()
	}
}

func TestAWaitThatEndsWithTheDaemonStoppedSaysItIsStored(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "worker")
	ask := w.Start("message", "ask", "worker", "--timeout", "3s", "there?")
	w.Must(t, "message", "inbox", "--as", "worker", "--wait")
	w.Must(t, "daemon", "stop")
	if result := ask.Wait(); result.Code != exitShort || !strings.Contains(result.Stderr, "do not send it again") {
		t.Error(result)
	}
}

func TestAnotherReleaseIsSaidOnceAndLeftRunning(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "who")
	before, err := w.DaemonPID()
	must.Pass(t, err)
	self, err := os.Executable()
	must.Pass(t, err)
	cmd := w.Command(world.Context(t), self, "message", "inbox") // two requests
	cmd.Env = append(cmd.Env, releaseVariable+"=9.9.9")
	result := w.Background(cmd).Wait()
	if result.Code != 0 || strings.Count(result.Stderr, "this is supercode 9.9.9, but the daemon is") != 1 {
		t.Error(result)
	}
	if after, err := w.DaemonPID(); err != nil || after != before {
		t.Errorf("the daemon went from pid %d to %d: %v", before, after, err)
	}
}
