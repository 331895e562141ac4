package commands

import (
	"supercode/bus"
	"supercode/projections"
)

// recordAudit makes good what a restore has undone, on either machine. It logs nothing if the two agree.
func recordAudit(s situation, cmd bus.Audited) (d decision[bus.None], err error) {
	c, err := newCrossing(s, cmd.Machine)
	if err != nil {
		return d, err
	}
	if len(cmd.Audit.Missing)+len(cmd.Audit.Items) > 2*projections.MaxItems {
		return d, bus.Errorf(bus.Invalid, "%s sent an audit that is over the limit", cmd.Machine)
	}
	for _, id := range cmd.Audit.Missing {
		c.takeMissing(id)
	}
	for _, item := range cmd.Audit.Items {
		switch {
		case item.Receipt != nil:
			if m, _ := c.mail(item.Receipt.ID); m.State != item.Receipt.State {
				c.takeReceipt(*item.Receipt)
			}
		case item.Letter != nil:
			c.takeLostAnswer(*item.Letter)
		}
	}
	return decision[bus.None]{events: c.ledger.Events}, nil
}

// takeMissing sends again a message that the machine has lost. One that was read there is not, since its work may be done.
func (c *crossing) takeMissing(id string) {
	m, sent := c.sentThere(id)
	if !sent || m.Seq < c.link.Began {
		return
	}
	lost := c.link.Machine + " has lost it, as happens when a backup is restored"
	switch m.State {
	case bus.Handed, bus.Held:
		c.step(m, bus.Receipt{State: bus.Waiting, Reason: lost + "; it is sent again"})
	case bus.Delivered:
		c.step(m, bus.Receipt{State: bus.MailFailed, Reason: lost + "; it had been read, but no answer can come now"})
	}
}

// takeLostAnswer stores again the answer to an ask that a restore here has reopened.
func (c *crossing) takeLostAnswer(answer bus.Letter) {
	ask, sent := c.sentThere(answer.InReplyTo)
	if !sent {
		return
	}
	if err := c.takeLetter(answer); err != nil {
		c.step(ask, bus.Receipt{State: bus.MailFailed, Reason: "its answer was lost with a restore, and cannot be stored again: " + err.Error()})
	}
}
