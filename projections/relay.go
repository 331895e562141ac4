package projections

import "supercode/bus"

const allRelaySends key = "Q"

func (tx *Tx) applyRelay(event bus.Event) {
	if k := allRelaySends.and(event.Relay.Relay); event.Type == bus.RelayQueued {
		save(tx, k, event.Relay)
	} else {
		tx.remove(k)
	}
}

// RelaySend finds what is queued for a relay.
func (v *View) RelaySend(relay string) (bus.RelaySend, bool) {
	return load[bus.RelaySend](v, allRelaySends.and(relay))
}

// RelaysOwed gives the relays for which something is queued.
func (v *View) RelaysOwed() []string { return v.fields(allRelaySends) }
