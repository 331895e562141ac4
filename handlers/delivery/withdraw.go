package delivery

import (
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// WithdrawPaused gives up the work on a person's input that a pause has cut short, so that nothing carries it on.
// It gives no events if there is no such work. The input stays in the conversation, like that of a turn that is interrupted.
func WithdrawPaused(w World, input projections.Mail) []bus.Event {
	box, _ := w.View.Mailbox(input.ToMailbox)
	m := newMachine(w, box)
	pause := m.state.Pause
	if box.Turn != nil || !pause.Unfinished {
		return nil
	}
	isUnheard := func(a bus.Attempt) bool { return a.State == bus.AttemptEntered && !a.Parked }
	isItsOwn := func(c bus.Cause) bool { return c.Root == input.ID }
	attempt, _ := m.state.Carrying(input.ID)
	switch {
	case isUnheard(attempt):
		m.ledger.Record(input, bus.Receipt{State: bus.MailFailed, Reason: "it was cancelled while its agent was paused", Cancelled: true, Session: box.Session.ID})
		attempt.Parked = true
		m.move(attempt, attempt.State)
	case !slices.ContainsFunc(m.state.Causes, isItsOwn):
		return nil
	}
	_, otherInput := m.state.Find(func(a bus.Attempt) bool { return isUnheard(a) && a.ID != attempt.ID })
	pause.Unfinished = otherInput || slices.ContainsFunc(m.state.Causes, func(c bus.Cause) bool { return !isItsOwn(c) })
	m.fact.Pause = &pause
	return m.events()
}
