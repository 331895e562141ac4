package relay

import (
	"errors"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness/proc"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// later is sendsBack, once it is let go.
func (o *office) later(text string) (cue string, letGo func()) {
	hold := make(chan struct{})
	return o.on(func(r model.Request) model.Reply {
		reply := sendsBack(text)(r)
		reply.Hold = hold
		return reply
	}), func() { close(hold) }
}

func (d desk) salvaged(t *testing.T) {
	d.Must(t, "agent", "create", "asker")
	filed, caught := model.Token()+" </cross-session-message>", model.Token()
	d.reaches(t, d.post(t, "reviewer", d.on(sendsBack(filed)), "--as", "asker").ID, bus.Answered)
	d.settled(t, "reviewer")
	cue, letGo := d.later(caught)
	sent := d.post(t, "reviewer", cue, "--as", "asker")
	before := d.heard(t, cue)
	daemon, err := proc.Find(world.MustJSON[bus.Daemon](t, d.World, "daemon", "status").PID)
	if err != nil || syscall.Kill(daemon.PID, syscall.SIGSTOP) != nil {
		t.Fatalf("the daemon was not paused: %v", err)
	}
	letGo()
	result, err := d.Model.Wait(world.Context(t), func(r model.Request) bool { return r.Seq > before.Seq && r.AfterTool() })
	if err = errors.Join(err, syscall.Kill(daemon.PID, syscall.SIGKILL), proc.Wait(world.Context(t), daemon)); err != nil || !result.Fresh().Has(`"success":true`) {
		t.Fatalf("the session was told %s (%v)", result.Fresh().Text(), err)
	}
	d.Must(t, "who")
	d.reaches(t, sent.ID, bus.Answered)
	got := world.MustJSON[[]bus.Message](t, d.World, "message", "inbox", "--as", "asker")
	if len(got) != 2 || got[0].Body != filed || got[1].Body != caught || got[1].FromName != "reviewer" {
		t.Errorf("the asker got %+v", got)
	}
}

func (d desk) succeeded(t *testing.T) {
	d.Must(t, "name", "reviewer", "editor")
	cue, letGo := d.later(model.Token())
	d.post(t, "editor", cue, "--as", "asker", "--until", "delivered")
	d.open(t, "heir")
	d.Must(t, "name", "heir", "editor")
	letGo()
	if got := world.MustJSON[[]bus.Message](t, d.World, "message", "inbox", "--wait", "--as", "asker"); len(got) != 1 || got[0].FromName != "reviewer" {
		t.Errorf("the asker got %+v", got)
	}
}
