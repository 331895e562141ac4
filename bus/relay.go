package bus

import "time"

// The events of a relay. Their mailbox is the recipient's.
const (
	RelayQueued EventType = "relay.queued" // Relay
	RelayTaken  EventType = "relay.taken"  // Relay, with only its own field
)

// The routes of a relay.
var (
	// QueueRelaySend logs what a relay is to send next.
	QueueRelaySend = Route[RelaySend, None]{Subject: "record.relay.queue"}
	// TakeRelaySend removes what is queued for the relay that it names, and
	// gives it. Only the first caller gets it; the others get the zero value.
	TakeRelaySend = Route[string, RelaySend]{Subject: "record.relay.take"}
)

// RelaySend is one SendMessage call: one sender's mail for one session.
type RelaySend struct {
	// Relay names one process, and is never used for another. It is not its key.
	Relay   string   `json:"relay"`
	Mailbox string   `json:"mailbox,omitempty"`
	Attempt string   `json:"attempt,omitempty"`
	To      string   `json:"to,omitempty"` // the session's address among Claude Code's peers
	Mail    []string `json:"mail,omitempty"`
	More    int      `json:"more,omitempty"` // as in Attempt
	// At is the time for which the envelopes are written, which with Mail and More fixes the text.
	At time.Time `json:"at,omitzero"`
}
