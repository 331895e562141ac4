package frontend_test

import (
	"sync"
	"syscall"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	protocol "supercode/bus/wire/frontend"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestAFrontendIsToldOfAStop(t *testing.T) {
	s := newStage(t, "")
	c := s.client(t, "editor")
	stream := watch(t, c, nil)
	if d := call(t, c, protocol.Describe, protocol.None{}); d.ConnectionState != "connected" || !d.Actions.Submit {
		t.Fatalf("before the stop: %+v", d)
	}

	// The daemon cannot finish its stop while the harness's guardian is frozen.
	harness := must.Have(proc.Find(world.MustJSON[[]bus.Peer](t, s.World, "agent", "list")[0].PID))
	guardian := proc.Lineage(harness)[1].PID
	must.Pass(t, syscall.Kill(guardian, syscall.SIGSTOP))
	thaw := sync.OnceFunc(func() { must.Pass(t, syscall.Kill(guardian, syscall.SIGCONT)) })
	defer thaw()
	stop := s.Start("daemon", "stop")
	d := call(t, c, protocol.Describe, protocol.None{})
	// Nothing announces it.
	for patience := world.Context(t); d.ConnectionState == "connected" && patience.Err() == nil; time.Sleep(10 * time.Millisecond) {
		d = call(t, c, protocol.Describe, protocol.None{})
	}
	if d.ConnectionState != "shutting_down" || d.Actions != (protocol.Actions{Detach: true}) {
		t.Errorf("during the stop: %+v", d)
	}
	refused(t, protocol.Transport, c, protocol.SendInput, say("too late"))
	call(t, c, protocol.Detach, protocol.None{})
	thaw()
	if why := stream.next(t, protocol.RuntimeStopped).Message; why != "the daemon stopped" {
		t.Errorf("the runtime ended because %q", why)
	}
	must.Pass(t, stop.Wait().Err())
}
