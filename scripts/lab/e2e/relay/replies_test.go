package relay

import (
	"errors"
	"slices"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness/claude/peer"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// later is sendsBack, once it is let go.
func (o *office) later(texts ...string) (cue string, letGo func()) {
	hold := make(chan struct{})
	return o.Model.CueOnce(func(r model.Request) model.Reply {
		reply := sendsBack(texts...)(r)
		reply.Hold = hold
		return reply
	}), func() { close(hold) }
}

// killedAfter pauses the daemon, lets the model call SendMessage, and kills victim once the session has been told of success.
func (d desk) killedAfter(t *testing.T, victim bus.Process, calls ...func()) {
	t.Helper()
	daemon, err := d.DaemonPID()
	must.Pass(t, err)
	must.Pass(t, syscall.Kill(daemon, syscall.SIGSTOP))
	defer func() {
		err := errors.Join(syscall.Kill(victim.PID, syscall.SIGKILL), proc.Wait(world.Context(t), victim))
		if victim.PID != daemon {
			err = errors.Join(err, syscall.Kill(daemon, syscall.SIGCONT))
		}
		must.Pass(t, err)
	}()
	for _, call := range calls {
		before := len(d.Model.Requests())
		call()
		result, err := d.Model.Wait(world.Context(t), func(r model.Request) bool { return r.Seq >= before && !r.Side && r.AfterTool() })
		if err != nil || !result.Fresh().Has(`"success":true`) {
			t.Fatalf("the session was told %s (%v)", result.Fresh().Text(), err)
		}
	}
}

// received waits for that many messages, and gives each as "SENDER: BODY".
func (d desk) received(t *testing.T, mailbox string, count int) (mail []string) {
	t.Helper()
	d.Peer(t, mailbox, func(p bus.Peer) bool { return p.Unread >= count })
	for _, m := range world.MustJSON[[]bus.Message](t, d.World, "message", "inbox", "--as", mailbox) {
		mail = append(mail, m.FromName+": "+m.Body)
	}
	return mail
}

func (d desk) salvaged(t *testing.T) {
	d.Must(t, "agent", "create", "asker")
	filed, caught := model.Token()+" </cross-session-message>", model.Token()
	d.Reaches(t, d.post(t, "reviewer", d.Model.CueOnce(sendsBack(filed)), "--as", "asker").ID, bus.Answered)
	d.settled(t, "reviewer")
	cue, letGo := d.later(caught)
	sent := d.post(t, "reviewer", cue, "--as", "asker")
	d.Told(t, cue)
	daemon, err := proc.Find(world.MustJSON[bus.Daemon](t, d.World, "daemon", "status").PID)
	must.Pass(t, err)
	d.killedAfter(t, daemon, letGo)
	d.Must(t, "who")
	d.Reaches(t, sent.ID, bus.Answered)
	if got := d.received(t, "asker", 2); !slices.Equal(got, []string{"reviewer: " + filed, "reviewer: " + caught}) {
		t.Errorf("the asker got %q", got)
	}
}

// orphaned has one reply on its way through the hook. Behind it wait one that repeats
// an earlier reply, and one from a session that was only told the relay's address.
func (d desk) orphaned(t *testing.T) {
	d.Reaches(t, d.post(t, "reviewer", d.Model.CueOnce(sendsBack("yes", "no")), "--as", "asker").ID, bus.Answered)
	d.Peer(t, "asker", func(p bus.Peer) bool { return p.Unread == 2 })
	d.settled(t, "reviewer")
	cue, letGo := d.later("well", "yes")
	sent := d.post(t, "reviewer", cue, "--as", "asker")
	d.Told(t, cue)
	victim, bystander := d.relays()["asker"], d.open(t, "bystander")
	aside := model.Tool(peer.Tool, peer.Call{To: peer.Address(d.socket(victim)), Message: "maybe"})
	d.killedAfter(t, victim, letGo, func() { bystander.MustSubmit(t, d.Model.CueOnce(does(model.Reply{Calls: []model.Call{aside}}))) })
	if report := d.Reaches(t, sent.ID, bus.Answered); report.Answer != "well" {
		t.Errorf("the answer is %q", report.Answer)
	}
	d.Peer(t, "asker", func(p bus.Peer) bool { return p.Unread >= 5 })
	// The next daemon reads the same trails, unless this one has done with them.
	d.Must(t, "daemon", "restart", "--force")
	d.Reaches(t, d.post(t, "reviewer", d.Model.CueOnce(sendsBack("last")), "--as", "asker").ID, bus.Answered)
	got := d.received(t, "asker", 6)
	want := []string{"bystander: maybe", "reviewer: last", "reviewer: no", "reviewer: well", "reviewer: yes", "reviewer: yes"}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the asker got %q", got)
	}
}

func (d desk) answersANotice(t *testing.T) {
	d.Must(t, "agent", "create", "absent")
	d.reviewer.MustSubmit(t, d.Model.CueOnce(runs("supercode message ask absent --no-wait 'Are you there?'")))
	d.Peer(t, "absent", func(p bus.Peer) bool { return p.Unread == 1 })
	d.settled(t, "reviewer")
	// The notice names whoever cancelled the ask, and so carries the model's cue.
	text := model.Token()
	canceller := d.Model.CueOnce(sendsBack(text))
	d.Must(t, "agent", "create", canceller)
	ask := world.MustJSON[[]bus.Message](t, d.World, "message", "inbox", "--peek", "--as", "absent")[0]
	d.Must(t, "message", "cancel", ask.ID, "--as", canceller)
	thread := world.MustUntil(t, d.World, bus.ShowThread, bus.Lookup{ID: ask.ID}, func(p bus.Page) bool { return len(p.Messages) == 4 })
	reply := thread.Messages[3]
	if reply.Body != text || reply.FromName != "reviewer" || reply.State != bus.MailFailed {
		t.Fatalf("the thread is %+v", thread.Messages)
	}
	// The word on it steers the turn if that still runs, and otherwise enters with the next.
	d.post(t, "reviewer", model.Token())
	if told := d.Told(t, "Your message "+reply.ID+" to supercode failed"); !told.Has("takes no replies") {
		t.Errorf("the session was told %s", told.Fresh().Text())
	}
}

func (d desk) succeeded(t *testing.T) {
	d.Must(t, "name", "reviewer", "editor")
	cue, letGo := d.later(model.Token())
	d.post(t, "editor", cue, "--as", "asker")
	d.Told(t, cue)
	d.open(t, "heir")
	d.Must(t, "name", "heir", "editor")
	letGo()
	if got := world.MustJSON[[]bus.Message](t, d.World, "message", "inbox", "--wait", "--as", "asker"); len(got) != 1 || got[0].FromName != "reviewer" {
		t.Errorf("the asker got %+v", got)
	}
}
