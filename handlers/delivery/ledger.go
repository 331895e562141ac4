package delivery

import (
	"fmt"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// MaxReason bounds a reason, which may quote a harness.
const MaxReason = 4 << 10

// Ledger turns receipts into events, and remembers what they will change, since a view does not show a decision its own events.
type Ledger struct {
	Events []bus.Event

	view   *projections.View
	now    time.Time
	states map[string]bus.State
	told   map[[2]string]bool // senders that have been given that word already
}

// NewLedger gives an empty Ledger.
func NewLedger(v *projections.View, now time.Time) *Ledger { return &Ledger{view: v, now: now} }

// Current gives a message with the state that the events so far have left it in.
func (l *Ledger) Current(m projections.Mail) projections.Mail {
	if state, changed := l.states[m.ID]; changed {
		m.State = state
	}
	return m
}

// SetState notes a change of state that an event other than a receipt makes.
func (l *Ledger) SetState(id string, state bus.State) {
	if l.states == nil {
		l.states = map[string]bus.State{}
	}
	l.states[id] = state
}

// Record adds a receipt, and reports false if it says nothing new. A failure or a hold is also told to the sender.
func (l *Ledger) Record(m projections.Mail, receipt bus.Receipt) bool {
	m = l.Current(m)
	receipt.Reason = bus.Clip(receipt.Reason, MaxReason)
	if !follows(m, receipt) {
		return false
	}
	switch {
	case receipt.State == bus.Delivered && m.State != bus.Handed && receipt.Door != bus.InboxDoor && !receipt.Retried:
		l.Events = append(l.Events, ReceiptEvent(m, bus.Receipt{State: bus.Handed, Door: receipt.Door}))
	case m.FromMachine != "":
		// The receipt itself goes back, and that machine tells the sender.
	case receipt.State == bus.MailFailed && (m.Ask || !receipt.Cancelled):
		l.Tell(m, "failed: "+receipt.Reason, true)
	case receipt.State == bus.Held:
		l.Tell(m, "is held: "+receipt.Reason, false)
	}
	l.Events = append(l.Events, ReceiptEvent(m, receipt))
	if receipt.State == bus.Waiting {
		receipt.State = bus.Stored
	}
	l.SetState(m.ID, receipt.State)
	return true
}

// follows reports whether receipt can be m's next step.
func follows(m projections.Mail, receipt bus.Receipt) bool {
	if receipt.Retried {
		return m.State != bus.Answered
	}
	last := m.Last()
	// Only the recipient lifts its own hold, and only the owner lifts ours.
	lifted := m.State == bus.Held && (last.Guard == bus.RecipientGuard || receipt.Released)
	switch receipt.State {
	case bus.Handed:
		return m.State == bus.Stored || lifted || m.State == bus.Handed && receipt.Far > 0
	case bus.Delivered:
		return m.State.Unread() || lifted
	case bus.Held:
		return m.State.Unread()
	case bus.MailFailed:
		return m.State.Unread() || m.State == bus.Held || m.State == bus.Delivered && m.Ask
	case bus.Waiting:
		if m.State == bus.Stored {
			return receipt.Released || receipt.Overflow || receipt.Reason != last.Reason
		}
		// A harness that is killed can lose what its model had taken.
		return m.State == bus.Handed || lifted || m.State == bus.Delivered && m.InOpenTurn
	}
	return false
}

// Tell sends m's sender a notice. It wakes only an asker whose wait is over, so
// it can start no loop. One notice stands for all of a sender's mail that met the same fate.
func (l *Ledger) Tell(m projections.Mail, word string, settles bool) {
	sender, found := l.view.Mailbox(m.FromMailbox)
	once := [2]string{sender.ID, word}
	if !found || sender.Deleted || m.Kind != bus.Written || l.told[once] && !m.Ask {
		return
	}
	if l.told == nil {
		l.told = map[[2]string]bool{}
	}
	l.told[once] = true
	notice := Compose(l.view, l.now, System(), sender, m)
	notice.Kind, notice.Mode, notice.Answers = bus.Notice, bus.Queue, settles
	notice.Tasks, notice.Root, notice.Hops = m.Tasks, m.Root, m.Hops
	notice.Body = fmt.Sprintf("Your message %s to %s %s", m.ID, m.ToName, word)
	if settles && m.Ask {
		notice.Mode = bus.Wake
	}
	l.Events = append(l.Events, StoredEvent(notice, nil))
}

// Announce gives events of their own to the receipts that came with a message. Subscribers
// expect those, but a sender need not wait for them, so a send or a reply is one event.
func Announce(v *projections.View) (events []bus.Event) {
	for m := range v.Each(projections.Unannounced()) {
		for _, state := range m.Unannounced {
			var latest bus.Receipt
			for _, receipt := range m.Receipts {
				if receipt.State == state {
					latest = receipt
				}
			}
			events = append(events, ReceiptEvent(m, latest))
		}
	}
	return events
}
