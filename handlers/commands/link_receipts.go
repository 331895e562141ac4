package commands

import (
	"fmt"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// crossing is a ledger for the word of one other machine, none of which is taken on trust.
type crossing struct {
	situation
	ledger *delivery.Ledger
	link   projections.Link
	// changed has the mail that this command has stored or moved on.
	changed map[string]projections.Mail
}

func newCrossing(s situation, machine string) (*crossing, error) {
	link, err := s.FindLink(machine)
	return &crossing{situation: s, ledger: s.ledger(), link: link, changed: map[string]projections.Mail{}}, err
}

func (c *crossing) mail(id string) (projections.Mail, bool) {
	if m, found := c.changed[id]; found {
		return m, true
	}
	return c.Mail(id)
}

// sentThere finds a message that went to this machine, the only kind of which it may speak.
func (c *crossing) sentThere(id string) (projections.Mail, bool) {
	m, found := c.mail(id)
	if !found || m.ToMachine != c.link.Machine || m.State == bus.Held && m.Last().Door != bus.LinkDoor {
		return projections.Mail{}, false
	}
	return m, true
}

// step records a receipt, and gives the message as it then is.
func (c *crossing) step(m projections.Mail, receipt bus.Receipt) projections.Mail {
	receipt.Door, receipt.Reason = bus.LinkDoor, bus.OneLine(bus.Clip(receipt.Reason, delivery.MaxReason))
	if receipt.State == bus.Held {
		receipt.Guard, receipt.Reason = bus.RecipientGuard, fmt.Sprintf("on %s, %s", c.link.Machine, receipt.Reason)
	}
	if c.ledger.Record(m, receipt) {
		m.State, m.Far, m.Receipts = receipt.State, max(m.Far, receipt.Far), append(m.Receipts, receipt)
		c.changed[m.ID] = m
	}
	return m
}

// forwarded notes that the machine has m. Any word of m proves that, even if it overtakes the Landing.
func (c *crossing) forwarded(m projections.Mail, landing bus.Landing) projections.Mail {
	if m.State != bus.Stored {
		return m
	}
	receipt := bus.Receipt{State: bus.Handed, Outcome: bus.Forwarded}
	if landing.State == bus.Stored {
		receipt.Reason = landing.Reason
	}
	if checkAddress(landing.To) == nil {
		receipt.To = landing.To.On(c.link.Machine).String()
	}
	return c.step(m, receipt)
}

// recordDeparture logs what a machine did with a batch.
func recordDeparture(s situation, cmd bus.Departure) (d decision[bus.None], err error) {
	c, err := newCrossing(s, cmd.Machine)
	if err != nil {
		return d, err
	}
	for _, landing := range cmd.Landings {
		m, sent := c.sentThere(landing.ID)
		switch {
		case !sent || m.State != bus.Stored:
		case landing.State == bus.MailFailed:
			c.step(m, bus.Receipt{State: bus.MailFailed, Reason: landing.Reason})
		case landing.State == bus.Held:
			c.step(c.forwarded(m, landing), bus.Receipt{State: bus.Held, Reason: landing.Reason})
		default:
			c.forwarded(m, landing)
		}
	}
	if cmd.Through > 0 {
		c.ledger.Events = append(c.ledger.Events, bus.Event{Type: bus.LinkAcked, Mailbox: c.link.Machine, Through: cmd.Through})
	}
	return decision[bus.None]{events: c.ledger.Events}, nil
}

// takeReceipt mirrors a step that a message took there, unless it has been heard before.
func (c *crossing) takeReceipt(far bus.Receipt) {
	m, sent := c.sentThere(far.ID)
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
	c.step(c.forwarded(m, bus.Landing{}), receipt)
}
