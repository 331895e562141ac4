package commands

import (
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

func (r *rig) due(mailbox string) projections.Batch {
	return ask(r, func(v *projections.View) projections.Batch {
		b, _ := v.Mailbox(mailbox)
		return v.Due(b, func(projections.Mail) bool { return false })
	})
}

func (r *rig) progress(id string, until bus.State) (progress bus.Progress, settled bool) {
	settled = ask(r, func(v *projections.View) (over bool) {
		m, _ := v.Mail(id)
		progress, over = v.Progress(m, until)
		return over
	})
	return progress, settled
}

func TestMailThatHasYetToOpenItsTurnCountsAgainstTheBacklogLimit(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	r.host(bus.Agent{Name: "worker"}, 11)
	for range 4 {
		r.send(owner, bus.Send{To: "worker", Body: strings.Repeat("x", bus.MaxShownBody)})
	}
	for _, m := range r.due("worker").Mail {
		do(r, recordReceipts, []bus.Receipt{{ID: m.ID, State: bus.Handed, Door: bus.RuntimeDoor}})
	}
	if next := r.due("worker"); len(next.Mail) > 0 || next.More != 2 {
		t.Errorf("%d more are due at once, and %d later", len(next.Mail), next.More)
	}
}

func TestOnlyLaterMailOrAReleaseUndoesTheOwnersStop(t *testing.T) {
	for name, undo := range map[string]func(r *rig, id string){
		"mail":    func(r *rig, _ string) { r.send(owner, bus.Send{To: "worker", Body: "later"}) },
		"release": func(r *rig, id string) { do(r, release, bus.Selection{IDs: []string{id}}) },
	} {
		r := newRig(t, home.DefaultConfig())
		r.host(bus.Agent{Name: "worker"}, 11)
		id := r.send(owner, bus.Send{To: "worker", Body: "earlier"}).ID
		do(r, recordReceipts, []bus.Receipt{{ID: id, State: bus.Waiting, Reason: "it crashed", Fault: true}})
		do(r, recordSession, bus.Sighting{Mailbox: "worker", Session: bus.Session{Harness: "codex", State: bus.SessionStopped, Halted: r.log.Last()}})
		r.send(owner, bus.Send{To: "worker", Body: "queued", Queue: true})
		if len(r.due("worker").Mail) > 0 {
			t.Error("earlier or queued mail resumes it")
		}
		if undo(r, id); len(r.due("worker").Mail) < 2 {
			t.Errorf("%s does not resume it", name)
		}
	}
}

func TestAnAskToASessionThatHasGoneSaysSoAtOnce(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	session := r.see("one", 21, bus.SessionIdle)
	r.see("one", 21, bus.SessionGone)
	got, settled := r.progress(r.send(owner, bus.Send{To: session.Address, Body: "there?", Ask: true, AfterTurn: true}).ID, bus.Answered)
	if !settled || got.Reached || got.State != bus.Stored || !strings.Contains(got.Reason, "has gone") {
		t.Errorf("settled is %v at %+v", settled, got)
	}
}

func TestStoringIsEnoughAfterTheTurnEvenIfTheAttemptFails(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	r.host(bus.Agent{Name: "worker"}, 11)
	id := r.send(owner, bus.Send{To: "worker", Body: "later", AfterTurn: true}).ID
	do(r, recordReceipts, []bus.Receipt{{ID: id, State: bus.Waiting, Reason: "it crashed", Fault: true}})
	if got, settled := r.progress(id, ""); !settled || !got.Reached || !strings.Contains(got.Reason, "it crashed") {
		t.Errorf("settled is %v at %+v", settled, got)
	}
}
