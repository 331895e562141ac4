package projections

import (
	"encoding/binary"
	"slices"
	"time"

	"supercode/bus"
)

// Delivery is the state of one mailbox's delivery machine, beside the lists of its mail.
type Delivery struct {
	// Attempts are the open ones, oldest first.
	Attempts []bus.Attempt `json:"attempts,omitempty"`
	// Causes are those of the open turn, or else of the last. Heard is true once its model has taken a request.
	Causes []bus.Cause `json:"causes,omitempty"`
	Heard  bool        `json:"heard,omitempty"`
	// Rested is when the last turn ended.
	Rested    time.Time      `json:"rested,omitzero"`
	Work      []bus.OpenWork `json:"work,omitempty"`
	Pause     bus.Paused     `json:"pause,omitzero"`
	Backoff   bus.Backoff    `json:"backoff,omitzero"`
	Stall     bus.Stall      `json:"stall,omitzero"`
	Interrupt string         `json:"interrupt,omitempty"`
	// Kept is the cursor of the last event of its keepers that has changed anything.
	Kept int64 `json:"kept,omitempty"`
}

// Attempt finds an open attempt by its id.
func (d Delivery) Attempt(id string) (bus.Attempt, bool) {
	return d.Find(func(a bus.Attempt) bool { return a.ID == id })
}

// Carrying finds the open attempt that has a delivery.
func (d Delivery) Carrying(id string) (bus.Attempt, bool) {
	return d.Find(func(a bus.Attempt) bool { return slices.Contains(a.Deliveries, id) })
}

// Find gives the oldest open attempt that matches.
func (d Delivery) Find(match func(bus.Attempt) bool) (bus.Attempt, bool) {
	if i := slices.IndexFunc(d.Attempts, match); i >= 0 {
		return d.Attempts[i], true
	}
	return bus.Attempt{}, false
}

// Followed reports whether what its session does next bears on something of ours, other than an open ask.
func (b Mailbox) Followed() bool {
	d := b.Delivery
	return b.Turn != nil || len(d.Attempts)+len(d.Work) > 0 || d.Pause.Kind != ""
}

// Spent counts the turns that one input of a person's has caused.
func (v *View) Spent(root string) (turns int) {
	v.get(spentKey(root), func(value []byte) { turns = int(binary.BigEndian.Uint64(value)) })
	return turns
}

// Setbacks gives those of all mailboxes.
func (v *View) Setbacks() []bus.Setback { return loadAll[bus.Setback](v, allSetbacks) }

// SetbacksOf gives one mailbox's.
func (v *View) SetbacksOf(mailbox string) []bus.Setback {
	return loadAll[bus.Setback](v, allSetbacks.and(mailbox))
}
