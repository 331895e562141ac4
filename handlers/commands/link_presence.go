package commands

import (
	"maps"
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// takePresence logs each row of `who` that a batch changes.
func (l *linkLedger) takePresence(batch bus.Batch) {
	if !batch.Whole && len(batch.Seen) == 0 && len(batch.Gone) == 0 {
		return
	}
	machine := l.link.Machine
	was := map[string]bus.Peer{}
	for _, peer := range l.Seen(machine) {
		was[peer.Address] = peer
	}
	now := maps.Clone(was)
	if batch.Whole {
		clear(now)
	}
	for _, party := range batch.Gone {
		delete(now, party.On(machine).String())
	}
	for _, seen := range batch.Seen {
		peer := remotePeer(machine, seen)
		if _, known := now[peer.Address]; checkParty(seen.Party) == nil && (known || len(now) < bus.MaxShared) {
			now[peer.Address] = peer
		}
	}
	for _, address := range slices.Sorted(maps.Keys(was)) {
		if _, stays := now[address]; !stays {
			l.ledger.Events = append(l.ledger.Events, bus.Event{Type: bus.PeerGone, Mailbox: machine, Peer: &bus.Peer{Address: address}})
		}
	}
	for _, address := range slices.Sorted(maps.Keys(now)) {
		if peer := now[address]; peer != was[address] {
			l.ledger.Events = append(l.ledger.Events, bus.Event{Type: bus.PeerSeen, Mailbox: machine, Peer: &peer})
		}
	}
}

func remotePeer(machine string, seen bus.Presence) bus.Peer {
	b := projections.StandIn(machine, seen.Party)
	peer := bus.Peer{
		Address: b.Remote.Address, Name: b.Name(), Mailbox: b.ID, Machine: machine, Door: bus.LinkDoor,
		Harness: bus.Slug(seen.Harness), State: bus.Activity(bus.Slug(string(seen.State))),
		Cwd: bus.Clip(seen.Cwd, bus.MaxDescription), Description: bus.Clip(seen.Description, 4*bus.MaxDescription),
	}
	if isRealDate(seen.Since) {
		peer.Since = seen.Since.UTC()
	}
	if seen.Kind != bus.AgentKind {
		peer.SessionID = seen.ID
	}
	return peer
}
