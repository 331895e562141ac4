package commands

import (
	"cmp"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// file stores a message whose sender a door has established. That sender believes it
// sent, so one that has nowhere to go is not refused. A repeated id returns the first message.
func file(s situation, cmd bus.Filed) (d decision[bus.Progress], err error) {
	from, found := s.Mailbox(cmd.From)
	if !found {
		return d, bus.Errorf(bus.NotFound, "there is no mailbox %q", cmd.From)
	}
	id := cmp.Or(cmd.Send.ID, bus.NewMessageID())
	if _, filed := s.Mail(id); !filed {
		cmd.Send.ID = id
		_, d.events, err = post(s, from, cmd.Send)
		if err != nil {
			d.events = deadLetter(s, from, cmd.Send, err)
		}
	}
	d.reply = func(v *projections.View) bus.Progress {
		m, _ := v.Mail(id)
		return delivery.StatusOf(v, m, bus.Stored).Progress
	}
	return d, nil
}

// deadLetter stores a message as failed from the start, in a mailbox that nobody reads, and tells its sender.
func deadLetter(s situation, from projections.Mailbox, cmd bus.Send, cause error) []bus.Event {
	parent, _ := s.Mail(cmd.ReplyTo)
	m := delivery.Compose(s.View, s.now, from, delivery.System(), parent)
	m.ID, m.Thread, m.Body, m.State = cmd.ID, cmp.Or(parent.Thread, cmd.ID), cmd.Body, bus.MailFailed
	m.To, m.ToName = cmp.Or(parent.From, m.To), cmp.Or(parent.FromName, cmd.To, m.ToName)
	failure := bus.Receipt{ID: m.ID, State: bus.MailFailed, Reason: cause.Error() + "; no agent got it, and `supercode message show " + m.ID + "` has its text"}

	l := s.ledger()
	// A model that answers every notice would never stop if it were told again.
	if earlier, _ := s.Mail(parent.InReplyTo); earlier.ToMailbox != projections.SystemMailbox {
		l.Tell(projections.Mail{Message: m}, "failed: "+failure.Reason, false)
	}
	return append(l.Events, bus.Event{Type: bus.MailStored, Mailbox: m.ToMailbox, Message: &m, Receipt: &failure})
}
