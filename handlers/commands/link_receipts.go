package commands

import (
	"fmt"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// linkLedger is a ledger for the word of one other machine, none of which is taken on trust.
type linkLedger struct {
	situation
	ledger *delivery.Ledger
	link   projections.Link
	// changed has the mail that this command has stored or moved on.
	changed map[string]projections.Mail
}

func newLinkLedger(s situation, machine string) (*linkLedger, error) {
	link, err := s.FindLink(machine)
	return &linkLedger{situation: s, ledger: s.ledger(), link: link, changed: map[string]projections.Mail{}}, err
}

func (l *linkLedger) mail(id string) (projections.Mail, bool) {
	if m, found := l.changed[id]; found {
		return m, true
	}
	return l.Mail(id)
}

// sentThere finds a message that went to this machine, the only kind of which it may speak.
func (l *linkLedger) sentThere(id string) (projections.Mail, bool) {
	m, found := l.mail(id)
	if !found || m.ToMachine != l.link.Machine || m.State == bus.Held && m.Last().Door != bus.LinkDoor {
		return projections.Mail{}, false
	}
	return m, true
}

// step records a receipt, and gives the message as it then is.
func (l *linkLedger) step(m projections.Mail, receipt bus.Receipt) projections.Mail {
	receipt.Door, receipt.Reason = bus.LinkDoor, bus.OneLine(bus.Clip(receipt.Reason, delivery.MaxReason))
	if receipt.State == bus.Held {
		receipt.Guard, receipt.Reason = bus.RecipientGuard, fmt.Sprintf("on %s, %s", l.link.Machine, receipt.Reason)
	}
	if l.ledger.Record(m, receipt) {
		m.State, m.Far, m.Receipts = receipt.State, max(m.Far, receipt.Far), append(m.Receipts, receipt)
		l.changed[m.ID] = m
	}
	return m
}

// forwarded notes that the machine has m. Any word of m proves that, even if it overtakes the Landing.
func (l *linkLedger) forwarded(m projections.Mail, landing bus.Landing) projections.Mail {
	if m.State != bus.Stored {
		return m
	}
	receipt := bus.Receipt{State: bus.Handed, Outcome: bus.Forwarded}
	if landing.State == bus.Stored {
		receipt.Reason = landing.Reason
	}
	if checkAddress(landing.To) == nil {
		receipt.To = landing.To.On(l.link.Machine).String()
	}
	return l.step(m, receipt)
}

// recordDeparture logs what a machine did with a batch.
func recordDeparture(s situation, cmd bus.Departure) (d decision[bus.None], err error) {
	l, err := newLinkLedger(s, cmd.Machine)
	if err != nil {
		return d, err
	}
	for _, landing := range cmd.Landings {
		m, sent := l.sentThere(landing.ID)
		switch {
		case !sent || m.State != bus.Stored:
		case landing.State == bus.MailFailed:
			l.step(m, bus.Receipt{State: bus.MailFailed, Reason: landing.Reason})
		case landing.State == bus.Held:
			l.step(l.forwarded(m, landing), bus.Receipt{State: bus.Held, Reason: landing.Reason})
		default:
			l.forwarded(m, landing)
		}
	}
	if cmd.Through > 0 {
		l.ledger.Events = append(l.ledger.Events, bus.Event{Type: bus.LinkAcked, Mailbox: l.link.Machine, Through: cmd.Through})
	}
	return decision[bus.None]{events: l.ledger.Events}, nil
}

// takeReceipt mirrors a step that a message took there, unless it has been heard before.
func (l *linkLedger) takeReceipt(far bus.Receipt) {
	m, sent := l.sentThere(far.ID)
	if !sent || far.Far <= m.Far {
		return
	}
	receipt := bus.Receipt{State: far.State, Reason: far.Reason, Far: far.Far}
	// Whatever it waits for there, it has left this machine for good.
	switch far.State {
	case bus.Waiting:
		receipt.State = bus.Handed
	case bus.Handed:
		receipt.Reason = "the recipient's harness has it"
	case bus.Delivered, bus.Held, bus.MailFailed:
	default:
		return
	}
	l.step(l.forwarded(m, bus.Landing{}), receipt)
}
