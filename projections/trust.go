package projections

import (
	"slices"

	"supercode/bus"
)

const allTrusts key = "Tr"

func (tx *Tx) applyTrust(event bus.Event) {
	if k := allTrusts.and(event.Trust.ID); event.Type == bus.TrustGranted {
		save(tx, k, event.Trust)
	} else {
		tx.remove(k)
	}
}

// Trusts gives those whose parties have not been deleted, oldest first, under the parties' present names.
func (v *View) Trusts() []bus.Trust {
	trusts := []bus.Trust{}
	for _, trust := range loadAll[bus.Trust](v, allTrusts) {
		from, _ := v.Mailbox(trust.From.Mailbox)
		to, _ := v.Mailbox(trust.To.Mailbox)
		if !from.Deleted && !to.Deleted {
			trust.From.Name, trust.To.Name = from.Name(), to.Name()
			trusts = append(trusts, trust)
		}
	}
	slices.SortStableFunc(trusts, func(a, b bus.Trust) int { return a.Since.Compare(b.Since) })
	return trusts
}

// TrustedParty is b as one end of a trust.
func (b Mailbox) TrustedParty() bus.TrustedParty {
	party := bus.TrustedParty{Mailbox: b.ID, Name: b.Name()}
	if b.Agent == nil && b.Session.Cwd != "" {
		party.Harness, party.Cwd = b.Session.Harness, b.Session.Cwd
	}
	return party
}

// Covers reports whether a trust is for mail from the one to the other.
func (v *View) Covers(trust bus.Trust, from, to Mailbox) bool {
	standsFor := func(party bus.TrustedParty, b Mailbox) bool {
		granted, _ := v.Mailbox(party.Mailbox)
		now := b.TrustedParty()
		return granted.ID == b.ID || party.Cwd != "" && party.Cwd == now.Cwd && party.Harness == now.Harness
	}
	return standsFor(trust.From, from) && standsFor(trust.To, to)
}
