package delivery

import (
	"fmt"
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// Retry takes up a message that failed, or whose turn did. One that the conversation holds is pointed to, not given again.
func Retry(w World, mail projections.Mail) ([]bus.Event, error) {
	box, _ := w.View.Mailbox(mail.ToMailbox)
	m := newMachine(w, box)
	attempt, tried := m.state.Carrying(mail.ID)
	failedTurn := mail.State == bus.Delivered && mail.TurnError != "" && !mail.Ask || mail.State == bus.Handed && attempt.Parked
	crossed := mail.ToMachine != "" && slices.ContainsFunc(mail.Receipts, func(r bus.Receipt) bool { return r.Outcome == bus.Forwarded })
	switch {
	case mail.Kind != bus.Written:
		return nil, bus.Errorf(bus.Invalid, "%s was written by supercode, and cannot be retried", mail.ID)
	case mail.State != bus.MailFailed && !failedTurn:
		return nil, bus.Errorf(bus.Invalid, "%s has not failed: it is %s", mail.ID, mail.State)
	case box.ID == "" || box.Deleted:
		return nil, bus.Errorf(bus.NotFound, "%s has no recipient any more; send it to another", mail.ID)
	case crossed || mail.FromMachine != "":
		return nil, bus.Errorf(bus.Invalid, "%s has crossed a link, and cannot cross again; its sender can send it anew", mail.ID)
	}
	retried := bus.Receipt{State: bus.Waiting, Reason: "it is tried again", Retried: true}
	switch read := mail.Session != "" && mail.Session == box.Session.ID; {
	case tried:
		retried.State, retried.Door = bus.Handed, attempt.Door
	case read:
		retried.State = bus.Delivered
	}
	m.ledger.Record(mail, retried)
	if retried.State == bus.Delivered || attempt.Parked {
		m.prompt(bus.ContinuePrompt, mail, fmt.Sprintf(retryText, mail.FromName, mail.ID))
	}
	m.ownerAsked(bus.Observation{})
	m.fact.Dismissed = []string{mail.ID}
	return m.events(), nil
}

// Abandon fails an open ask, and gives the asks that its work has caused. It has the turn interrupted that works on nothing else.
// The asker is told only if tell is set.
func Abandon(w World, ask projections.Mail, by string, tell bool) (events []bus.Event, caused []projections.Mail) {
	box, _ := w.View.Mailbox(ask.ToMailbox)
	m := newMachine(w, box)
	receipt := bus.Receipt{State: bus.MailFailed, Reason: "it was abandoned by " + by, Cancelled: true}
	if tell {
		m.ledger.Record(ask, receipt)
	} else {
		m.emit(ReceiptEvent(ask, receipt))
	}
	causes := presentCauses(m.view, box)
	if attempt, _ := m.state.Carrying(ask.ID); attempt.State == bus.AttemptAccepted && attempt.Outcome == bus.Started {
		causes = append(causes, causeOf(m.view, ask, false))
	}
	if box.Running() && box.Turn != nil && isWorkOf(m.view, causes, ask) {
		m.fact.Interrupt = box.Turn.ID
	}
	return m.events(), outstandingOf(m.view, box, ask.ID).asks
}

// isWorkOf reports whether a turn with those causes works on that ask, and for no person and no other open ask of the same mailbox.
func isWorkOf(v *projections.View, causes []bus.Cause, ask projections.Mail) bool {
	return caused(causes, ask.ID) && !slices.ContainsFunc(causes, func(c bus.Cause) bool {
		return c.Person || slices.ContainsFunc(c.Tasks, func(id string) bool {
			other, _ := v.Mail(id)
			return id != ask.ID && other.ToMailbox == ask.ToMailbox && other.Open()
		})
	})
}

// Dismiss clears a setback, or takes one message off it.
func Dismiss(setback bus.Setback, id string) bus.Event {
	return bus.Event{Type: bus.DeliveryChanged, Mailbox: setback.Mailbox, Delivery: &bus.DeliveryFact{Dismissed: []string{id}}}
}

// Exhausted reports whether a stored message waits because attempts have failed.
func Exhausted(b projections.Mailbox, m projections.Mail) bool {
	_, tried := b.Delivery.Carrying(m.ID)
	return m.State.Unread() && (!tried || !b.State().Live()) && b.Delivery.Backoff.Faults > 0 && m.Seq <= b.Delivery.Backoff.Tried
}
