package projections

import (
	"fmt"

	"supercode/bus"
	"supercode/bus/envelope"
)

// MaxFaults is how many attempts at a message may fail before it waits for something to change.
const MaxFaults = 4

// obstacle is what keeps a stored message from being handed over now.
type obstacle struct {
	reason  string // empty if there is none
	outcome bus.Outcome
	// passing is true if it will clear without anybody's help, or is what the sender asked for.
	passing bool
}

// closed says why no mail at all can be handed to b.
func (v *View) closed(b Mailbox) obstacle {
	name := b.Name()
	switch {
	case b.Plain():
		return obstacle{fmt.Sprintf("it waits for %s to read the inbox", name), bus.OutcomeWaiting, true}
	case b.State() == bus.SessionGone:
		return obstacle{fmt.Sprintf("the session of %s has gone; the mail waits for its return", name), bus.OutcomeWaiting, false}
	case b.Door() == bus.InboxDoor:
		return obstacle{fmt.Sprintf("no door to %s is open (%s); it waits until the session reads its inbox", name, b.Session.Reason), bus.OutcomeWaiting, false}
	case !b.Session.Steers && v.busy(b):
		return obstacle{fmt.Sprintf("%s is busy and cannot be steered; it waits for the turn to end", name), bus.OutcomeWaiting, true}
	case b.Full && v.busy(b):
		return obstacle{fmt.Sprintf("the running turn of %s has had as much mail as a model is shown at once; it waits for the turn to end", name), bus.OutcomeWaiting, true}
	}
	return obstacle{}
}

// obstacle says why m cannot be handed to b now. The mailer obeys it, and senders are told it.
func (v *View) obstacle(b Mailbox, m Mail) obstacle {
	if b.Remote != nil {
		return v.linkObstacle(b.Remote.Machine)
	}
	if closed := v.closed(b); closed.reason != "" {
		return closed
	}
	if !v.busy(b) && !v.starting(b) {
		if m.Mode == bus.Queue && !v.wakes(b) {
			return obstacle{fmt.Sprintf("%s is %s and was left alone; it enters with the next turn", b.Name(), b.State()), bus.NotWoken, true}
		}
		if b.Session.Halted != 0 && !v.wakes(b) {
			return obstacle{fmt.Sprintf("the owner stopped %s; it waits for `supercode agent start` or new mail", b.Name()), bus.OutcomeWaiting, false}
		}
		return obstacle{}
	}
	if m.Mode == bus.AfterTurn {
		return obstacle{fmt.Sprintf("it waits for the running turn of %s to end", b.Name()), bus.OutcomeWaiting, true}
	}
	if earlier := v.head(deferred(b.ID, m.FromMailbox)); earlier.count > 0 && earlier.first < m.Seq {
		return obstacle{fmt.Sprintf("it keeps its place behind the same sender's earlier mail, which waits for the running turn of %s to end", b.Name()), bus.OutcomeWaiting, true}
	}
	return obstacle{}
}

// busy reports whether b is in a turn, or its runtime has been handed the mail that starts one.
func (v *View) busy(b Mailbox) bool {
	return b.State().InTurn() || b.Running() && v.Handed(b.ID) > 0
}

// Busy names the hosted agents that are at work.
func (v *View) Busy() (names []string) {
	for _, b := range v.Mailboxes() {
		if b.Running() && v.busy(b) {
			names = append(names, b.Name())
		}
	}
	return names
}

// wakes reports whether b is owed mail that may start a turn.
func (v *View) wakes(b Mailbox) bool { return v.WokenSince(b, b.Session.Halted) }

// WokenSince reports whether b is owed such mail that is later than the event after.
func (v *View) WokenSince(b Mailbox, after uint64) bool {
	for _, mode := range []bus.Mode{bus.Wake, bus.AfterTurn} {
		owed := Owed(b.ID, mode)
		if after == 0 && v.Count(owed) > 0 {
			return true
		}
		for range v.IDs(owed, after) {
			return true
		}
	}
	return false
}

// attempted gives the message whose attempts stand for m's. That is m, unless it waits behind
// mail for an earlier turn, which could not be handed over even after m had come.
func (v *View) attempted(b Mailbox, m Mail, blocked obstacle) Mail {
	if m.State != bus.Stored || blocked.reason != "" || m.Last().Fault {
		return m
	}
	for first := range v.Each(Faulty(b.ID)) {
		if first.Seq < m.Seq && m.Seq < first.Tried && first.Last().Fault && v.obstacle(b, first).reason == "" {
			return first
		}
		break
	}
	return m
}

// Batch is the mail that is due to a session now.
type Batch struct {
	Mail []Mail
	Mode bus.Mode
	// Overflow is the first message that did not fit, and More counts it and those after it.
	Overflow string
	More     int
}

// Due gives the next batch for b, less what skip picks. A message that asks for
// a turn of its own shares it only with the queued mail before it.
func (v *View) Due(b Mailbox, skip func(Mail) bool) Batch {
	busy, batch := v.busy(b), Batch{Mode: bus.Queue}
	if b.Plain() || b.Remote != nil || v.closed(b).reason != "" {
		return batch
	}
	steerable := v.Count(Owed(b.ID, bus.Wake)) + v.Count(Owed(b.ID, bus.Queue))
	if busy && steerable == 0 || !busy && !v.wakes(b) {
		return batch
	}
	room := bus.MaxShownBatch
	for m := range v.Each(Unread(b.ID)) {
		size := envelope.Size(m.Message, m.Size)
		if m.State == bus.Handed && busy {
			room -= size
		}
		if m.State != bus.Stored || skip(m) || v.obstacle(b, m).reason != "" {
			continue
		}
		if m.Mode == bus.AfterTurn && batch.Mode == bus.Wake {
			break
		}
		if room -= size; room < 0 {
			batch.Overflow = m.ID
			batch.More = steerable + v.Count(Owed(b.ID, bus.AfterTurn)) - len(batch.Mail)
			if !busy {
				batch.Mode = bus.Wake
			}
			break
		}
		batch.Mail = append(batch.Mail, m)
		if m.Mode != bus.Queue {
			batch.Mode = m.Mode
		}
		if m.Mode == bus.AfterTurn {
			break
		}
	}
	if !busy && batch.Mode == bus.Queue {
		return Batch{}
	}
	return batch
}

// starting reports whether b looks idle only because presence has yet to see the turn that mail is starting.
func (v *View) starting(b Mailbox) bool {
	return b.Outside() && b.Session.State == bus.SessionIdle && v.Handed(b.ID) > 0
}
