package link

import (
	"maps"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/service"
)

// rosterEntry is a machine in the hub's roster.
type rosterEntry struct {
	bus.Link
	// Connection changes whenever it connects anew, and is zero while it cannot be reached.
	Connection uint64 `json:"connection,omitempty"`
}

// entries gives every machine, with the connection on which this one can send to it.
func (n *network) entries() ([]rosterEntry, error) {
	absent := bus.Down
	if time.Since(n.started) < grace && (n.isHub() || n.node.Trouble().Failures == 0) {
		absent = bus.Connecting
	}
	if n.isHub() {
		return n.members(absent), nil
	}
	if n.toldOn != 0 && n.toldOn == n.node.Uplink() {
		n.node.Untroubled()
		return n.told, nil
	}
	if n.told != nil {
		absent = bus.Down
	}
	links, err := knownLinks(n.store, absent)
	var entries []rosterEntry
	for _, link := range links {
		entries = append(entries, rosterEntry{Link: link})
	}
	if !slices.ContainsFunc(links, func(link bus.Link) bool { return link.Machine == n.hub }) {
		// Its first roster needs a peer to take it.
		entries = append(entries, rosterEntry{Link: bus.Link{Machine: n.hub}})
	}
	return entries, err
}

func (n *network) members(absent bus.Reach) []rosterEntry {
	hub := n.keyring.get().Hub
	if hub == nil {
		return nil
	}
	guests := n.node.Guests()
	entries := []rosterEntry{{Link: bus.Link{Machine: n.self, ID: hub.ID, Hub: true, State: bus.Up}, Connection: 1}}
	for _, machine := range slices.Sorted(maps.Keys(hub.Members)) {
		m := hub.Members[machine]
		s := rosterEntry{Link: bus.Link{Machine: machine, ID: m.ID, State: absent}, Connection: guests[machine]}
		switch greeted, met := n.greeted[machine]; {
		case m.Instance == "":
			s.State = bus.Invited
		case s.Connection != 0 && s.Connection == greeted:
			s.State = bus.Up
		case met:
			s.State = bus.Down
		}
		entries = append(entries, s)
	}
	return entries
}

// announce makes entries the roster. Others may send to a machine only once it is up.
func (n *network) announce(entries []rosterEntry) {
	roster := slices.Clone(entries)
	for i, s := range roster {
		if s.State != bus.Up {
			roster[i].Connection = 0
		}
	}
	if !slices.EqualFunc(roster, *n.roster.Load(), func(a, b rosterEntry) bool {
		return a.Machine == b.Machine && a.ID == b.ID && a.State == b.State && a.Connection == b.Connection
	}) {
		n.roster.Store(&roster)
	}
}

// greet notes that a machine has answered the hub on that connection, so that it is up.
func (n *network) greet(machine string, connection uint64) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.greeted[machine] == connection {
		return nil
	}
	n.greeted[machine] = connection
	_, err := n.reconcileLocked()
	return err
}

// believe takes the hub's roster as true for as long as the present connection lasts.
func (n *network) believe(roster []rosterEntry) error {
	roster = slices.DeleteFunc(roster[:min(len(roster), maxMachines+1)], func(s rosterEntry) bool { return !isMachine(s.Machine) })
	n.mu.Lock()
	defer n.mu.Unlock()
	n.told, n.toldOn = roster, n.node.Uplink()
	welcome := false
	for i, s := range roster {
		if s.Connection != 0 {
			// What was in flight to anybody is lost when this machine's own connection is.
			roster[i].Connection += n.toldOn << 32
		}
		welcome = welcome || s.Machine == n.self && s.State == bus.Up
	}
	_, err := n.reconcileLocked()
	if err == nil && welcome {
		service.Signal(n.welcomed)
	}
	return err
}
