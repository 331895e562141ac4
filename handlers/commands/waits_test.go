package commands

import (
	"strings"
	"testing"
	"time"

	"supercode/handlers/delivery"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

func (r *rig) progress(id string, until bus.State) (progress bus.Progress, settled bool) {
	status := ask(r, func(v *projections.View) delivery.Status {
		m, _ := v.Mail(id)
		return delivery.StatusOf(v, m, until)
	})
	return status.Progress, status.Settled
}

func TestMailThatHasYetToOpenItsTurnCountsAgainstTheBacklogLimit(t *testing.T) {
	r, _ := newWorker(t)
	for range 4 {
		r.mail(strings.Repeat("x", bus.MaxShownBody))
	}
	accepted := 0
	for r.begun("worker").ID != "" {
		accepted += len(r.accept("worker").Deliveries)
	}
	if accepted != 2 {
		t.Errorf("%d were handed over at once", accepted)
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
		r.saw("worker", bus.Observation{Kind: bus.SawFailed, Attempt: r.begun("worker").ID, Reason: "it crashed"})
		do(r, recordSession, bus.Sighting{Mailbox: "worker", Session: bus.Session{Harness: "codex", State: bus.SessionStopped, Halted: r.log.Last()}})
		r.send(owner, bus.Send{To: "worker", Body: "queued", Queue: true})
		r.pass("worker", time.Minute)
		if r.effects("worker").Start {
			t.Error("earlier or queued mail resumes it")
		}
		if undo(r, id); !r.effects("worker").Start {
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
	r.saw("worker", bus.Observation{Kind: bus.SawFailed, Attempt: r.begun("worker").ID, Reason: "it crashed"})
	if got, settled := r.progress(id, ""); !settled || !got.Reached || !strings.Contains(got.Reason, "it crashed") {
		t.Errorf("settled is %v at %+v", settled, got)
	}
}

func TestAWaitForDeliveryEndsWithTheTurnThatFailedToReadIt(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	r.host(bus.Agent{Name: "worker"}, 11)
	id := r.mail("x")
	r.enter("worker")
	if progress, settled := r.progress(id, bus.Delivered); settled {
		t.Fatalf("the wait ended in the turn: %+v", progress)
	}
	r.end("worker", bus.Turn{Status: bus.TurnFailed, Error: "bad request"})
	if progress, settled := r.progress(id, bus.Delivered); !settled || progress.Reached || !strings.Contains(progress.Reason, "no model has read it") {
		t.Errorf("the wait is over: %t, with %+v", settled, progress)
	}
}
