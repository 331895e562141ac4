package delivery

import (
	"slices"

	"supercode/bus"
	"supercode/projections"
)

const handoverText = "Carry on with the work that your earlier session left unfinished. " +
	"Its last command may or may not have finished: check what was done, and repeat nothing that is."

// HandOver moves a stopped agent to a new session with those settings. Its tasks stay open, what no model
// has read is due again, and a turn that was cut short is carried on. The events must be stored whole.
func HandOver(w World, box projections.Mailbox, agent bus.Agent, reason string) []bus.Event {
	m := newMachine(w, box)
	for _, a := range slices.Concat(m.attempts(func(a bus.Attempt) bool { return a.State != bus.AttemptBegun }), m.attempts(inState(bus.AttemptBegun))) {
		m.giveBack(a, "the agent was handed over before a model had read it")
	}
	inputs := 0
	for input := range m.view.Each(projections.Inputs(box.ID)) {
		if input.Prompt == bus.ContinuePrompt && input.InReplyTo == "" {
			m.ledger.Record(input, bus.Receipt{State: bus.MailFailed, Reason: "it was for the session that the agent has left"})
		} else {
			inputs++
		}
	}
	// A turn has causes only once a model has taken it. Otherwise its inputs start it afresh.
	unfinished := len(m.state.Causes) > 0 && (box.Turn != nil || m.state.Pause.Unfinished || box.Handover.Unfinished)
	if box.Turn != nil {
		m.closeTurn(bus.Turn{Status: bus.TurnInterrupted, Error: "the agent was handed over to " + agent.Harness})
	}
	if unfinished && inputs == 0 {
		m.promptToContinue(handoverText)
	}
	m.fact.Dismissed = []string{FallbackSetback(box.ID)}
	m.emit(bus.Event{Type: bus.AgentHandedOver, Agent: &agent, Handover: &bus.Handover{
		From: box.Harness(), Reason: bus.Clip(reason, MaxReason), At: m.now, Untold: true, Unfinished: unfinished,
	}})
	return m.events()
}

// FallbackSetback is the id of the setback that says why a mailbox did not fall back.
func FallbackSetback(mailbox string) string { return "f-" + mailbox }

// NeedsAccount reports whether that attempt is the one that must begin with the account of b's earlier session.
func NeedsAccount(b projections.Mailbox, attempt string) bool {
	_, carried := b.Delivery.Find(func(a bus.Attempt) bool { return a.ID != attempt && a.Kind == bus.InputAttempt })
	return b.Handover.Untold && !carried
}

// Compact begins the compaction that the owner has asked for.
func Compact(w World, box projections.Mailbox) (bus.Attempt, []bus.Event, error) {
	m := newMachine(w, box)
	_, unsettled := m.state.Find(inState(bus.AttemptBegun, bus.AttemptInDoubt))
	switch pause := m.state.Pause; {
	case pause.Kind != "" && pause.Kind != bus.ContextFull:
		return bus.Attempt{}, nil, bus.Errorf(bus.Busy, "a compaction needs the model, and %s is paused: %s", box.Name(), pause.Reason)
	case !box.Running() || box.Turn != nil || unsettled || m.occupied():
		return bus.Attempt{}, nil, ErrInTurn(box)
	}
	attempt := m.newAttempt(bus.CompactionAttempt, nil)
	m.move(attempt, bus.AttemptBegun)
	return attempt, m.events(), nil
}

// ErrInTurn refuses what must wait for the end of an agent's turn.
func ErrInTurn(b projections.Mailbox) error {
	return bus.Errorf(bus.Busy, "%s is in a turn; wait for its end, watch it with `supercode attach`, or stop it with `supercode agent interrupt`", b.Name())
}
