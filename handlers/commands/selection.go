package commands

import (
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// ack makes messages delivered, now that their reader has them.
func ack(s situation, cmd bus.Selection) (d decision[bus.Changed], err error) {
	reader, err := s.Acting(s.caller, cmd.As)
	if err != nil {
		return d, err
	}
	return changeEach(s, cmd.IDs, func(l *ledger, m projections.Mail) (bool, error) {
		// The owner may wait for somebody else's answer, which is then still that asker's to read.
		if m.ToMailbox != reader.ID || m.State == bus.Held {
			return false, nil
		}
		receipt := bus.Receipt{State: bus.Delivered, Door: bus.InboxDoor}
		if reader.Turn != nil {
			receipt.Turn = reader.Turn.ID
		}
		return l.record(m, receipt), nil
	})
}

// cancel withdraws mail that has not been handed over: all of it, or none.
func cancel(s situation, cmd bus.Withdrawal) (d decision[bus.Changed], err error) {
	by, _ := s.Mailbox(cmd.By)
	return changeEach(s, cmd.IDs, func(l *ledger, m projections.Mail) (bool, error) {
		sender, _ := s.Mailbox(m.FromMailbox)
		switch {
		case sender.ID != by.ID && !by.Plain():
			return false, bus.Errorf(bus.Forbidden, "%s is not yours to cancel", m.ID)
		case m.State == bus.MailFailed:
			return false, nil
		case s.MayHaveCrossed(m), m.State == bus.Held && m.Last().Door == bus.LinkDoor:
			return false, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: it may have reached %s already", m.ID, m.ToMachine)
		case m.State == bus.Held && m.Last().Guard == bus.RecipientGuard:
			return false, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: %s has it, and holds it in its own terminal", m.ID, m.ToName)
		case m.State != bus.Stored && m.State != bus.Held:
			return false, bus.Errorf(bus.Invalid, "%s cannot be withdrawn: it is already %s", m.ID, m.State)
		}
		// A sender that withdraws its own ask needs no notice of it.
		m.Ask = m.Ask && sender.ID != by.ID
		return l.record(m, bus.Receipt{State: bus.MailFailed, Reason: "it was cancelled by " + by.Name(), Cancelled: true}), nil
	})
}

// release offers held mail again, and mail whose attempts have failed.
func release(s situation, cmd bus.Selection) (d decision[bus.Changed], err error) {
	ids := cmd.IDs
	if cmd.Name != "" {
		b, err := s.Recipient(cmd.Name)
		if err != nil {
			return d, err
		}
		for _, l := range []projections.List{projections.Held(b.ID), projections.Faulty(b.ID)} {
			for m := range s.Each(l) {
				if releasable(m) {
					ids = append(ids, m.ID)
				}
			}
		}
	}
	return changeEach(s, ids, func(l *ledger, m projections.Mail) (bool, error) {
		switch {
		case releasable(m):
			return l.record(m, bus.Receipt{State: bus.Waiting, Reason: "the owner released it", Released: true}), nil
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

func releasable(m projections.Mail) bool {
	return m.State == bus.Held && m.Last().Guard != bus.RecipientGuard || m.State == bus.Stored && m.Faults > 0
}

// changeEach applies change to each message, oldest first. One refusal refuses them all.
func changeEach(s situation, ids []string, change func(*ledger, projections.Mail) (bool, error)) (d decision[bus.Changed], err error) {
	mail := make([]projections.Mail, len(ids))
	for i, id := range ids {
		if mail[i], err = s.FindMail(id); err != nil {
			return d, err
		}
	}
	slices.SortFunc(mail, func(a, b projections.Mail) int { return int(a.Seq) - int(b.Seq) })
	mail = slices.CompactFunc(mail, func(a, b projections.Mail) bool { return a.ID == b.ID })
	l, changed := newLedger(s), bus.Changed{IDs: []string{}}
	for _, m := range mail {
		did, err := change(l, m)
		if err != nil {
			return d, err
		}
		if did {
			changed.IDs = append(changed.IDs, m.ID)
		}
	}
	return decision[bus.Changed]{l.events, always(changed)}, nil
}
