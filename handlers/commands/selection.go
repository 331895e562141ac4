package commands

import (
	"cmp"
	"slices"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// ack says that a reader has these messages. A session whose conversation can show them has yet to prove it.
func ack(s situation, cmd bus.Selection) (d decision[bus.Changed], err error) {
	reader, err := s.Acting(s.caller, cmd.As)
	if err != nil {
		return d, err
	}
	if delivery.Proves(reader) {
		return fetch(s, bus.Fetch{Mailbox: reader.ID, IDs: cmd.IDs})
	}
	return changeEach(s, cmd.IDs, func(l *delivery.Ledger, m projections.Mail) (bool, error) {
		// The owner may wait for somebody else's answer, which is then still that asker's to read.
		if m.ToMailbox != reader.ID || m.State == bus.Held {
			return false, nil
		}
		return l.Record(m, bus.Receipt{State: bus.Delivered, Door: bus.InboxDoor}), nil
	})
}

// fetch begins the attempt by which a session takes its own mail.
func fetch(s situation, cmd bus.Fetch) (d decision[bus.Changed], err error) {
	reader, _ := s.Mailbox(cmd.Mailbox)
	events, taken := delivery.Fetch(s.world(), reader, cmd.IDs)
	return decision[bus.Changed]{events: events, reply: always(bus.Changed{IDs: append([]string{}, taken...)})}, nil
}

// cancel withdraws mail that cannot have arrived: all of it, or none.
func cancel(s situation, cmd bus.Withdrawal) (d decision[bus.Changed], err error) {
	by, _ := s.Mailbox(cmd.By)
	return changeEach(s, cmd.IDs, func(l *delivery.Ledger, m projections.Mail) (bool, error) {
		if err := s.may(by, authority.Cancel, authority.Target{Mail: m}); err != nil {
			return false, err
		}
		to, _ := s.Mailbox(m.ToMailbox)
		_, tried := to.Delivery.Carrying(m.ID)
		switch {
		case m.State == bus.MailFailed:
			return false, nil
		case s.MayHaveCrossed(m), m.State == bus.Held && m.Last().Door == bus.LinkDoor:
			return false, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: it may have reached %s already", m.ID, m.ToMachine)
		case m.State == bus.Held && m.Last().Guard == bus.RecipientGuard:
			return false, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: %s has it, and holds it in its own terminal", m.ID, m.ToName)
		case tried && m.State.Unread():
			return false, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: it is already handed over, and may have reached %s", m.ID, m.ToName)
		case m.State != bus.Stored && m.State != bus.Held:
			return false, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: it is already %s", m.ID, m.State)
		}
		// A sender that withdraws its own ask needs no notice of it.
		sender, _ := s.Mailbox(m.FromMailbox)
		m.Ask = m.Ask && sender.ID != by.ID
		return l.Record(m, bus.Receipt{State: bus.MailFailed, Reason: "it was cancelled by " + by.Name(), Cancelled: true}), nil
	})
}

// release offers held mail again, and mail whose attempts have failed.
func release(s situation, cmd bus.Selection) (d decision[bus.Changed], err error) {
	if cmd.Always {
		return releaseAlways(s, cmd)
	}
	releasable := func(m projections.Mail) bool {
		to, _ := s.Mailbox(m.ToMailbox)
		return m.State == bus.Held && m.Last().Guard != bus.RecipientGuard || delivery.Exhausted(to, m)
	}
	ids := cmd.IDs
	if cmd.Name != "" {
		b, err := s.Recipient(cmd.Name)
		if err != nil {
			return d, err
		}
		lists := []projections.List{projections.Held(b.ID)}
		if b.Delivery.Backoff.Faults > 0 { // otherwise none of its backlog has failed
			lists = append(lists, projections.Unread(b.ID))
		}
		for _, l := range lists {
			for m := range s.Each(l) {
				if releasable(m) {
					ids = append(ids, m.ID)
				}
			}
		}
	}
	return changeEach(s, ids, func(l *delivery.Ledger, m projections.Mail) (bool, error) {
		switch {
		case releasable(m) && m.State == bus.Handed:
			l.Events = append(l.Events, delivery.ReceiptEvent(m, bus.Receipt{State: bus.Handed, Reason: "the owner released it", Released: true}))
			return true, nil
		case releasable(m):
			return l.Record(m, bus.Receipt{State: bus.Waiting, Reason: "the owner released it", Released: true}), nil
		case m.State == bus.Held && m.ToMachine != "":
			return false, bus.Errorf(bus.Invalid, "%s is held on %s; release it there", m.ID, m.ToMachine)
		case m.State == bus.Held:
			return false, bus.Errorf(bus.Invalid, "%s is held by %s itself; accept it in that session's terminal", m.ID, m.ToName)
		case m.Released:
			return false, nil
		}
		return false, bus.Errorf(bus.Invalid, "%s is not held: it is %s", m.ID, m.State)
	})
}

// selected gives the mail that ids name, oldest first.
func selected(s situation, ids []string) (mail []projections.Mail, err error) {
	for _, id := range ids {
		m, err := s.FindMail(id)
		if err != nil {
			return nil, err
		}
		if m.Kind.IsInput() {
			return nil, bus.Errorf(bus.Invalid, "%s is supercode's own prompt, not mail", m.ID)
		}
		mail = append(mail, m)
	}
	slices.SortFunc(mail, func(a, b projections.Mail) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.CompactFunc(mail, func(a, b projections.Mail) bool { return a.ID == b.ID }), nil
}

// changeEach applies change to each message, oldest first. One refusal refuses them all.
func changeEach(s situation, ids []string, change func(*delivery.Ledger, projections.Mail) (bool, error)) (d decision[bus.Changed], err error) {
	mail, err := selected(s, ids)
	if err != nil {
		return d, err
	}
	l, changed := s.ledger(), bus.Changed{IDs: []string{}}
	for _, m := range mail {
		did, err := change(l, m)
		if err != nil {
			return d, err
		}
		if did {
			changed.IDs = append(changed.IDs, m.ID)
		}
	}
	return decision[bus.Changed]{events: l.Events, reply: always(changed)}, nil
}
