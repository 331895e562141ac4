package commands

import (
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// releaseAlways lets the senders of that mail through to its recipients for good, and releases all that was held between them.
func releaseAlways(s situation, cmd bus.Selection) (d decision[bus.Changed], err error) {
	if cmd.Name != "" {
		return d, bus.Errorf(bus.Invalid, "--always takes a message's id, which says whom to let through; `supercode status` has it")
	}
	mail, err := selected(s, cmd.IDs)
	if err != nil {
		return d, err
	}
	var granted []bus.Event
	var held []string
	trusts := s.Trusts()
	for _, m := range mail {
		from, _ := s.Mailbox(m.FromMailbox)
		to, _ := s.Mailbox(m.ToMailbox)
		switch {
		case m.ToMachine != "":
			return d, bus.Errorf(bus.Invalid, "%s is for %s, whose owner decides what comes through; run this there", m.ID, m.ToMachine)
		case !slices.ContainsFunc(m.Receipts, wentUpwards):
			return d, bus.Errorf(bus.Invalid, "%s was not held for its sender's lack of freedom, which is all that --always lifts", m.ID)
		case from.Deleted || to.Deleted:
			return d, bus.Errorf(bus.NotFound, "the sender or the recipient of %s was deleted", m.ID)
		}
		trust := bus.Trust{ID: m.ID, From: from.TrustedParty(), To: to.TrustedParty(), Since: s.now}
		if !slices.ContainsFunc(trusts, func(old bus.Trust) bool { return s.Covers(old, from, to) }) {
			trusts, granted = append(trusts, trust), append(granted, bus.Event{Type: bus.TrustGranted, Mailbox: to.ID, Trust: &trust})
		}
		for other := range s.Each(projections.Held(to.ID)) {
			if sender, _ := s.Mailbox(other.FromMailbox); wentUpwards(other.Last()) && s.Covers(trust, sender, to) {
				held = append(held, other.ID)
			}
		}
	}
	d, err = release(s, bus.Selection{IDs: held})
	d.events = append(granted, d.events...)
	return d, err
}

func wentUpwards(r bus.Receipt) bool { return r.Guard == bus.PermissionGuard }

func revokeTrusts(s situation, cmd bus.Selection) (d decision[bus.Changed], err error) {
	trusts := s.Trusts()
	for _, id := range cmd.IDs {
		i := slices.IndexFunc(trusts, func(trust bus.Trust) bool { return trust.ID == id })
		if i < 0 {
			return d, bus.Errorf(bus.NotFound, "%.80q is not in `supercode message trusted`", id)
		}
		d.events = append(d.events, bus.Event{Type: bus.TrustRevoked, Mailbox: trusts[i].To.Mailbox, Trust: &trusts[i]})
	}
	d.reply = always(bus.Changed{IDs: cmd.IDs})
	return d, nil
}
