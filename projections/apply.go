package projections

import (
	"fmt"

	"supercode/bus"
)

// Apply adds the log's event number seq. It serves live events and replay alike,
// and so reads nothing but the event and the store.
func (tx *Tx) Apply(seq uint64, event bus.Event) error {
	if event.Format > bus.LogFormat {
		return fmt.Errorf("event %d is of format %d, newer than this release's %d; upgrade supercode", seq, event.Format, bus.LogFormat)
	}
	switch event.Type.Family() {
	case "delivery":
	case "mail", "input":
		tx.applyMail(seq, event)
	case "agent", "runtime":
		tx.applyMailbox(event)
		tx.applyToTenant(event)
		tx.applyToTeam(event)
	case "provider":
		tx.applyProvider(event)
	case "trust":
		tx.applyTrust(event)
	case "relay":
		tx.applyRelay(event)
	case "link":
		tx.applyLink(seq, event)
	case "presence", "launch":
		tx.applyPresence(event)
	case "erasure": // the events before it have lost the text already
	case "daemon":
		tx.machine = *event.Machine
		save(tx, machineKey, tx.machine)
	default:
		return fmt.Errorf("event %d is a %s, which this release does not know; upgrade supercode", seq, event.Type)
	}
	if event.Format == 1 {
		tx.applyFormat1(event)
	}
	if event.Delivery != nil {
		tx.applyDelivery(event)
	}
	tx.position = seq
	return tx.err
}
