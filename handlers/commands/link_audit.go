package commands

import (
	"supercode/bus"
	"supercode/projections"
)

// recordAudit makes good what a restore has undone, on either machine. It logs nothing if the two agree.
func recordAudit(s situation, cmd bus.Audited) (d decision[bus.None], err error) {
	l, err := newLinkLedger(s, cmd.Machine)
	if err != nil {
		return d, err
	}
	if len(cmd.Audit.Missing)+len(cmd.Audit.Items) > 2*projections.MaxItems {
		return d, bus.Errorf(bus.Invalid, "%s sent an audit that is over the limit", cmd.Machine)
	}
	for _, id := range cmd.Audit.Missing {
		l.takeMissing(id)
	}
	for _, item := range cmd.Audit.Items {
		switch {
		case item.Receipt != nil:
			if m, _ := l.mail(item.Receipt.ID); m.State != item.Receipt.State {
				l.takeReceipt(*item.Receipt)
			}
		case item.Letter != nil:
			l.takeLostAnswer(*item.Letter)
		}
	}
	return decision[bus.None]{events: l.ledger.Events}, nil
}

// takeMissing sends again a message that the machine has lost. One that was read there is not, since its work may be done.
func (l *linkLedger) takeMissing(id string) {
	m, sent := l.sentThere(id)
	if !sent || m.Seq < l.link.Began {
		return
	}
	lost := l.link.Machine + " has lost it, as happens when a backup is restored"
	switch m.State {
	case bus.Handed, bus.Held:
		l.step(m, bus.Receipt{State: bus.Waiting, Reason: lost + "; it is sent again"})
	case bus.Delivered:
		l.step(m, bus.Receipt{State: bus.MailFailed, Reason: lost + "; it had been read, but no answer can come now"})
	}
}

// takeLostAnswer stores again the answer to an ask that a restore here has reopened.
func (l *linkLedger) takeLostAnswer(answer bus.Letter) {
	ask, sent := l.sentThere(answer.InReplyTo)
	if !sent {
		return
	}
	if err := l.takeLetter(answer); err != nil {
		l.step(ask, bus.Receipt{State: bus.MailFailed, Reason: "its answer was lost with a restore, and cannot be stored again: " + err.Error()})
	}
}
