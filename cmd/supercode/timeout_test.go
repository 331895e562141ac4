package main

import (
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestTimeoutHoldsAgainstAFrozenDaemon(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "worker")
	// This one has connected by the time of the freeze.
	asking := w.Start("message", "ask", "worker", "there?", "--timeout", "4")
	id := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "worker", "--wait")[0].ID
	pid := must.Get(w.DaemonPID())(t)
	must.Pass(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() { must.Pass(t, syscall.Kill(pid, syscall.SIGCONT)) }()

	// Unbounded, a handshake takes 20 s to fail, and a request 30 s.
	const tooLong = 15 * time.Second
	began := time.Now()
	var waiting sync.WaitGroup
	for _, verb := range []string{"send worker hi", "ask worker hi", "ask worker hi --no-wait", "wait " + id, "inbox", "inbox --wait --json", "watch"} {
		running := w.Start(strings.Fields("message " + verb + " --timeout 1")...)
		waiting.Go(func() {
			if result := running.Wait(); result.Code == 0 || time.Since(began) > tooLong || !strings.Contains(result.Stderr, "daemon") {
				t.Errorf("after %s: %v", time.Since(began), result)
			}
		})
	}
	if result := asking.Wait(); result.Code != exitShort || time.Since(began) > tooLong || !strings.Contains(result.Stderr, id) {
		t.Errorf("after %s: %v", time.Since(began), result)
	}
	waiting.Wait()
}

func TestAnEmptyInboxSaysWhoseItIsAndWhere(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "worker")
	owner := world.MustJSON[bus.Peer](t, w, "whoami").Name
	for args, name := range map[string]string{"": owner, "--as worker": "worker", "--as worker --wait --timeout 0.1": "worker"} {
		result := w.Run(strings.Fields("message inbox " + args)...)
		must.Contain(t, "the note", result.Stderr, "for "+name+" in "+string(w.State))
	}
}
