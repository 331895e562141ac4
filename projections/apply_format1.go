package projections

import "supercode/bus"

// applyFormat1 derives what a log of format 1 does not state: the attempt behind
// each message that a session has accepted or holds, and the setback of a last turn that failed.
func (tx *Tx) applyFormat1(event bus.Event) {
	switch receipt := event.Receipt; {
	case event.Type == bus.TurnOpened || event.Type == bus.AgentReset:
		tx.dropSetbacks(event.Mailbox)
	case event.Type == bus.TurnClosed && event.Turn.Status == bus.TurnFailed:
		if b, _ := tx.Mailbox(event.Mailbox); b.Hosted() {
			tx.saveSetback(bus.Setback{Kind: bus.FailedTurnProblem, ID: event.Turn.ID, Mailbox: b.ID, At: event.At, Reason: event.Turn.Error})
		}
	case receipt != nil && event.Type != bus.MailStored:
		b, _ := tx.Mailbox(event.Mailbox)
		attempt := bus.Attempt{
			ID: receipt.ID, State: bus.AttemptClosed, Began: event.At, Since: event.At, Deliveries: []string{receipt.ID},
			Door: receipt.Door, Session: b.Session.ID, Cursor: b.Session.Offset, Outcome: receipt.Outcome,
		}
		switch {
		case b.Remote != nil:
		case receipt.State == bus.Handed:
			attempt.State = bus.AttemptAccepted
		case receipt.Guard == bus.RecipientGuard:
			attempt.State = bus.AttemptHeld
		}
		if _, open := b.Delivery.Attempt(attempt.ID); open || attempt.State != bus.AttemptClosed {
			tx.changeMailbox(b.ID, func(b *Mailbox) { b.Delivery.apply(&bus.DeliveryFact{Attempts: []bus.Attempt{attempt}}) })
		}
	}
}
