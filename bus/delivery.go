package bus

import (
	"errors"
	"time"
)

// Delivery is the mail that a door is asked to hand to one session at once.
type Delivery struct {
	Mailbox string
	Session Session // zero for an agent that has never run
	// AsOf is the last event that the mailer had seen when it chose the messages.
	AsOf uint64
	// Messages are in order, oldest first.
	Messages []Message
	// More counts the messages that did not fit.
	More int
	// Mode is Queue if no message may start a turn, and AfterTurn if one may not join a running turn.
	Mode Mode
	// Contested reports whether a cancel or a read waits for this hand-over to end.
	// A door that has taken a while to open asks, and lets that go first with ErrStale.
	Contested func() bool
}

// IDs gives the ids of its messages, in order.
func (d Delivery) IDs() []string {
	ids := make([]string, len(d.Messages))
	for i, m := range d.Messages {
		ids[i] = m.ID
	}
	return ids
}

// ErrStale is a door's answer to a Delivery that the session has moved past: a
// turn began or ended, or some of the mail had arrived already. The mailer
// looks again, and counts no attempt.
var ErrStale = errors.New("the session has changed")

// Later is a door's answer to mail that it must not hand over yet, after it has
// recorded why. The mailer looks again after that long or at the next event,
// and counts no attempt.
type Later time.Duration

func (l Later) Error() string { return "the mail must wait " + time.Duration(l).String() }
