package commands

import (
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// This file plays a session for the tests: it reports what one would.

func (r *rig) saw(mailbox string, seen ...bus.Observation) {
	r.t.Helper()
	do(r, observe, bus.Observations{Mailbox: mailbox, Seen: seen})
}

func (r *rig) box(mailbox string) projections.Mailbox {
	return ask(r, func(v *projections.View) projections.Mailbox {
		b, _ := v.Mailbox(mailbox)
		return b
	})
}

// begun gives the attempt that a door is to make now, or the zero Attempt.
func (r *rig) begun(mailbox string) bus.Attempt {
	a, _ := r.box(mailbox).Delivery.Find(func(a bus.Attempt) bool { return a.State == bus.AttemptBegun })
	return a
}

func (r *rig) effects(mailbox string) delivery.Effects {
	return ask(r, func(v *projections.View) delivery.Effects {
		_, effects := delivery.Step(delivery.World{View: v, Now: r.Now(), Claimed: func(string) bool { return false }}, mailbox, bus.Observation{Kind: bus.SawTime})
		return effects
	})
}

// due gives the texts of the begun attempt.
func (r *rig) due(mailbox string) (texts []string) {
	for _, id := range r.begun(mailbox).Deliveries {
		texts = append(texts, r.report(id).Body)
	}
	return texts
}

// accept has the harness accept the begun attempt, and gives that.
func (r *rig) accept(mailbox string) bus.Attempt {
	r.t.Helper()
	a := r.begun(mailbox)
	if a.ID == "" {
		r.t.Fatalf("%s has no attempt to make: %+v", mailbox, r.box(mailbox).Delivery)
	}
	outcome := bus.Steered
	if r.box(mailbox).Turn == nil {
		outcome = bus.Started
	}
	r.saw(mailbox, bus.Observation{Kind: bus.SawAccepted, Attempt: a.ID, Outcome: outcome})
	return a
}

// enter has the begun attempt enter a turn, which is begun if none runs.
func (r *rig) enter(mailbox string) bus.Attempt {
	r.t.Helper()
	a := r.accept(mailbox)
	if r.box(mailbox).Turn == nil {
		r.saw(mailbox, bus.Observation{Kind: bus.SawTurnBegin, Turn: &bus.Turn{}})
	}
	r.saw(mailbox, bus.Observation{Kind: bus.SawInput, Attempt: a.ID})
	return a
}

// take is enter, and then the model's taking it. It fails unless the attempt has all that mail.
func (r *rig) take(mailbox string, mail ...string) {
	r.t.Helper()
	a := r.enter(mailbox)
	if slices.ContainsFunc(mail, func(id string) bool { return !slices.Contains(a.Deliveries, id) }) {
		r.t.Fatalf("the attempt has %v, want %v", a.Deliveries, mail)
	}
	r.saw(mailbox, bus.Observation{Kind: bus.SawModel})
}

func (r *rig) end(mailbox string, turn bus.Turn) {
	r.t.Helper()
	r.saw(mailbox, bus.Observation{Kind: bus.SawTurnEnd, Turn: &turn})
}

func (r *rig) say(mailbox, text string) {
	r.t.Helper()
	r.end(mailbox, bus.Turn{Status: bus.TurnCompleted, Text: text})
}

// pass lets time pass for a mailbox.
func (r *rig) pass(mailbox string, d time.Duration) {
	r.ahead.Add(int64(d))
	r.saw(mailbox, bus.Observation{Kind: bus.SawTime})
}

// stop ends a hosted agent's process.
func (r *rig) stop(mailbox string, how bus.SessionEnding) {
	session := r.box(mailbox).Session
	session.State, session.Process = bus.SessionStopped, bus.Process{}
	do(r, recordSession, bus.Sighting{Mailbox: mailbox, Session: session})
	r.saw(mailbox, bus.Observation{Kind: bus.SawEnd, Ending: how, Reason: "it ended"})
}

// resume starts it again, on a conversation that holds those deliveries.
func (r *rig) resume(mailbox string, found ...string) {
	r.saw(mailbox, bus.Observation{Kind: bus.SawSearch, Search: &bus.Search{Found: found}})
	session := r.box(mailbox).Session
	session.State, session.Halted = bus.SessionIdle, 0
	do(r, recordSession, bus.Sighting{Mailbox: mailbox, Session: session})
}

func (r *rig) problems() (kinds []bus.ProblemKind) {
	for _, p := range ask(r, delivery.Problems) {
		kinds = append(kinds, p.Kind)
	}
	return kinds
}
