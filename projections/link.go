package projections

import (
	"slices"
	"strings"

	"supercode/bus"
)

const allLinks key = "Ll"

func linkKey(machine string) key              { return allLinks.and(machine) }
func presencePrefix(machine string) key       { return key("Lp").and(machine) }
func returningKey(seq uint64) key             { return key("Lr").at(seq) }
func remotePrefix(machine string) key         { return key("Lb").and(machine) }
func presenceKey(machine, address string) key { return presencePrefix(machine).and(address) }

// Outbound is the mail that has yet to be forwarded to a machine.
func Outbound(machine string) List { return List{key("Lo").and(machine)} }

// returning has a row for each receipt that a machine has yet to hear of, at that receipt's place in the log.
func returning(machine string) List { return List{key("Lq").and(machine)} }

// Link is another machine.
type Link struct {
	bus.Link
	// Began is the event that made it. Older mail went to whichever machine had the name before.
	Began uint64 `json:"began,omitempty"`
	// LastUp is the event at which it was last up. Nothing stored later has been sent, unless it is up now.
	LastUp uint64 `json:"last_up,omitempty"`
}

// Link finds a machine by its exact name.
func (v *View) Link(machine string) (Link, bool) { return load[Link](v, linkKey(machine)) }

// Links gives the other machines, sorted by name.
func (v *View) Links() []Link { return loadAll[Link](v, allLinks) }

// FindLink finds a machine by its name as somebody typed it.
func (v *View) FindLink(typed string) (Link, error) {
	link, found := v.Link(bus.Slug(typed))
	if found {
		return link, nil
	}
	others := "no other is linked (`supercode link --help`)"
	if names := v.fields(allLinks); len(names) > 0 {
		others = "the others are " + strings.Join(names, ", ")
	}
	return link, bus.Errorf(bus.NotFound, "no machine named %q is linked; this one is %q, and %s", bus.Clip(typed, bus.MaxName), v.Machine().Name, others)
}

// Allows reports whether the owner has opened that name to it.
func (l Link) Allows(name string) bool {
	return slices.ContainsFunc(l.Allowed, func(allowed string) bool { return SameName(allowed, name) })
}

// Opens reports whether link may reach b. As in Resolve, an agent's name is the agent's alone.
func (v *View) Opens(link Link, b Mailbox) bool {
	if !link.Allows(b.Name()) {
		return false
	}
	agent, taken := v.AgentNamed(b.Name())
	return !taken || agent.ID == b.ID
}

// Shared gives the agent of that name, or else the live sessions.
func (v *View) Shared(name string) []Mailbox {
	if agent, found := v.AgentNamed(name); found {
		return []Mailbox{agent}
	}
	return slices.DeleteFunc(v.sessionsNamed(name), func(b Mailbox) bool { return !b.State().Live() })
}

// Presence gives what link may see of this machine.
func (v *View) Presence(link Link) []bus.Presence {
	var seen []bus.Presence
	for _, name := range link.Allowed {
		for _, b := range v.Shared(name) {
			p := v.Peer(b)
			party := bus.PartyAt(p.Address)
			party.Name = p.Name
			seen = append(seen, bus.Presence{Party: party, Harness: p.Harness, State: p.State, Since: p.Since, Cwd: p.Cwd, Description: p.Description})
		}
	}
	return seen[:min(len(seen), bus.MaxShared)]
}

// Status is a link's row in `link list`.
func (v *View) Status(link Link) bus.LinkStatus {
	status := bus.LinkStatus{Link: link.Link, Backlog: v.Count(Outbound(link.Machine)), Receipts: v.Count(returning(link.Machine))}
	for _, name := range link.Allowed {
		if len(v.Shared(name)) == 0 {
			status.Absent = append(status.Absent, name)
		}
	}
	return status
}

// MayHaveCrossed reports whether m's machine may have it, although it has not said so.
func (v *View) MayHaveCrossed(m Mail) bool {
	link, linked := v.Link(m.ToMachine)
	return linked && m.State == bus.Stored && (link.State == bus.Up || link.LastUp > m.Seq)
}

// HasMail reports whether any message was ever stored.
func (v *View) HasMail() bool {
	for range v.scan(allMail, allMail) {
		return true
	}
	return false
}

func (tx *Tx) applyLink(seq uint64, event bus.Event) {
	machine := event.Mailbox
	link, known := tx.Link(machine)
	switch event.Type {
	case bus.LinkChanged:
		if !known {
			link.Began = seq
		}
		if link.State == bus.Up {
			link.LastUp = seq
		}
		allowed := link.Allowed
		link.Link = *event.Link
		link.Since, link.Allowed = event.At, allowed
		save(tx, linkKey(machine), link)
	case bus.LinkAllowed:
		link.Allowed = event.Link.Allowed
		save(tx, linkKey(machine), link)
	case bus.LinkEnded:
		tx.remove(linkKey(machine))
		tx.dropReturning(machine, seq)
		for _, address := range tx.fields(presencePrefix(machine)) {
			tx.remove(presenceKey(machine, address))
		}
	case bus.LinkAcked:
		tx.dropReturning(machine, event.Through)
	case bus.PeerSeen:
		save(tx, presenceKey(machine, event.Peer.Address), event.Peer)
	case bus.PeerGone:
		tx.remove(presenceKey(machine, event.Peer.Address))
	}
}
