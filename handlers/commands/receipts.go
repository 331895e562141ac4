package commands

import (
	"fmt"

	"supercode/bus"
	"supercode/projections"
)

// maxReason bounds a reason, which may quote a harness.
const maxReason = 4 << 10

// ledger turns receipts into events, and remembers what they will change,
// since a situation does not show a command its own events.
type ledger struct {
	situation
	events []bus.Event
	states map[string]bus.State
	told   map[[2]string]bool // senders that this command has given that word already
}

func newLedger(s situation) *ledger {
	return &ledger{situation: s, states: map[string]bus.State{}, told: map[[2]string]bool{}}
}

// recordReceipts logs what a door saw.
func recordReceipts(s situation, receipts []bus.Receipt) (d decision[bus.None], err error) {
	l := newLedger(s)
	for _, receipt := range receipts {
		if m, found := s.Mail(receipt.ID); found {
			l.record(m, receipt)
		}
	}
	return decision[bus.None]{events: l.events}, nil
}

// record adds a receipt, and reports false if it says nothing new.
func (l *ledger) record(m projections.Mail, receipt bus.Receipt) bool {
	if state, changed := l.states[m.ID]; changed {
		m.State = state
	}
	receipt.Reason = bus.Clip(receipt.Reason, maxReason)
	if !follows(m, receipt) {
		return false
	}
	switch {
	case receipt.State == bus.Delivered && m.State != bus.Handed && receipt.Door != bus.InboxDoor:
		l.events = append(l.events, receiptEvent(m, bus.Receipt{State: bus.Handed, Door: receipt.Door}))
	case m.FromMachine != "":
		// The receipt itself goes back, and that machine tells the sender.
	case receipt.State == bus.MailFailed && (m.Ask || !receipt.Cancelled):
		l.tell(m, "failed: "+receipt.Reason, true)
	case receipt.State == bus.Held:
		l.tell(m, "is held: "+receipt.Reason, false)
	}
	l.events = append(l.events, receiptEvent(m, receipt))
	l.states[m.ID] = receipt.State
	if receipt.State == bus.Waiting {
		l.states[m.ID] = bus.Stored
	}
	return true
}

// follows reports whether receipt can be m's next step.
func follows(m projections.Mail, receipt bus.Receipt) bool {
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
			return receipt.Fault || receipt.Released || receipt.Overflow || receipt.Reason != last.Reason
		}
		// A harness that is killed can lose what it had echoed but not yet written.
		return m.State == bus.Handed || lifted || m.State == bus.Delivered && m.InOpenTurn
	}
	return false
}

// tell sends m's sender a notice. It wakes only an asker whose wait is over, so
// it can start no loop. One notice stands for all of a sender's mail that met the same fate.
func (l *ledger) tell(m projections.Mail, word string, settles bool) {
	sender, found := l.Mailbox(m.FromMailbox)
	once := [2]string{sender.ID, word}
	if !found || sender.Deleted || m.Kind != bus.Written || l.told[once] && !m.Ask {
		return
	}
	l.told[once] = true
	notice := address(l.situation, systemMailbox(), sender, m)
	notice.Kind, notice.Mode, notice.Hops, notice.Answers = bus.Notice, bus.Queue, m.Hops, settles
	notice.Body = fmt.Sprintf("Your message %s to %s %s", m.ID, m.ToName, word)
	if settles && m.Ask {
		notice.Mode = bus.Wake
	}
	l.events = append(l.events, storeEvents(notice, nil)...)
}
