package projections

import (
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"supercode/bus"
)

// Mail is a message without its body, and what has become of it.
type Mail struct {
	bus.Message
	Seq      uint64        `json:"seq"`                // the place of its stored event in the log
	Size     int           `json:"size"`               // of the body
	Receipts []bus.Receipt `json:"receipts,omitempty"` // those after stored
	// AnswerID is the message that settled it: its first answer, or the notice of its failure.
	AnswerID string `json:"answer_id,omitempty"`
	// Turn is the turn that took it; InOpenTurn is true until a runtime ends that turn.
	Turn       string `json:"turn,omitempty"`
	InOpenTurn bool   `json:"in_open_turn,omitempty"`
	TurnError  string `json:"turn_error,omitempty"`
	// Faults counts the attempts that have failed since it was last released.
	Faults int `json:"faults,omitempty"`
	// Tried is the place in the log of the last attempt that failed.
	Tried uint64 `json:"tried,omitempty"`
	// Released is true once the owner has vouched for it.
	Released bool `json:"released,omitempty"`
	// Far is that of the last receipt from the machine to which it went.
	Far uint64 `json:"far,omitempty"`
}

// Last is its latest receipt.
func (m Mail) Last() bus.Receipt {
	if len(m.Receipts) == 0 {
		return m.storedReceipt()
	}
	return m.Receipts[len(m.Receipts)-1]
}

func (m Mail) storedReceipt() bus.Receipt {
	return bus.Receipt{ID: m.ID, State: bus.Stored, At: m.CreatedAt}
}

// outcome is what the last hand-over did with it.
func (m Mail) outcome() bus.Outcome {
	for _, receipt := range slices.Backward(m.Receipts) {
		if receipt.State == bus.Handed && receipt.Outcome != "" {
			return receipt.Outcome
		}
		// The transcript's proof can overtake the relay's own receipt.
		if receipt.State == bus.Handed && receipt.Door == bus.RelayDoor {
			return bus.Relayed
		}
	}
	return bus.OutcomeWaiting
}

// lists gives every List that holds it in its present state.
func (m Mail) lists() []List {
	lists := append(make([]List, 0, 4), Received(m.ToMailbox))
	if m.State.Unread() {
		lists = append(lists, Unread(m.ToMailbox))
	}
	switch {
	case m.State == bus.Stored && m.Mode == bus.AfterTurn:
		lists = append(lists, Owed(m.ToMailbox, m.Mode), deferred(m.ToMailbox, m.FromMailbox))
	case m.State == bus.Stored:
		lists = append(lists, Owed(m.ToMailbox, m.Mode))
	case m.State == bus.Held:
		lists = append(lists, Held(m.ToMailbox))
	case m.State == bus.Delivered && m.Ask:
		lists = append(lists, Asked(m.ToMailbox))
	}
	if m.State == bus.Stored && m.Faults > 0 {
		lists = append(lists, Faulty(m.ToMailbox))
	}
	if m.State == bus.Stored && m.ToMachine != "" {
		lists = append(lists, Outbound(m.ToMachine))
	}
	if m.InOpenTurn {
		lists = append(lists, Taken(m.ToMailbox))
	}
	return lists
}

// Mail finds a message by its exact id.
func (v *View) Mail(id string) (Mail, bool) {
	if v.tx != nil && v.tx.draftOf[id] != nil {
		return v.tx.draftOf[id].mail, true
	}
	var seq uint64
	if !v.get(placeKey(id), func(value []byte) { seq = binary.BigEndian.Uint64(value) }) {
		return Mail{}, false
	}
	return loadPacked[Mail](v, mailKey(seq))
}

// mailAt is Mail, for an id whose place in the log is known.
func (v *View) mailAt(seq uint64, id string) (Mail, bool) {
	if v.tx != nil && v.tx.draftOf[id] != nil {
		return v.Mail(id)
	}
	return loadPacked[Mail](v, mailKey(seq))
}

// FindMail finds a message by its id as somebody typed it.
func (v *View) FindMail(typed string) (Mail, error) {
	id, err := bus.ParseMessageID(typed)
	if err != nil {
		return Mail{}, err
	}
	m, found := v.Mail(id)
	if !found {
		return m, bus.Errorf(bus.NotFound, "there is no message %s; `supercode message inbox --all` lists yours", id)
	}
	return m, nil
}

// Whole gives the message with its body.
func (v *View) Whole(m Mail) bus.Message {
	m.Body = v.text(bodyKey(m.Seq))
	return m.Message
}

// Keyed finds the message that sender stored under senderKey.
func (v *View) Keyed(sender, senderKey string) (Mail, bool) {
	return v.Mail(v.text(sendKey(sender, senderKey)))
}

// Thread gives the ids of a thread's messages that are later than the event after.
func (v *View) Thread(thread string, after uint64) iter.Seq2[uint64, string] {
	return func(yield func(uint64, string) bool) {
		// The message that a thread is named after has no row, as most threads have no other.
		first, due := v.Mail(thread)
		due = due && first.Thread == thread && first.Seq > after
		prefix := threadPrefix(thread)
		for place, id := range v.scan(prefix, prefix.at(after+1)) {
			seq := binary.BigEndian.Uint64(place)
			if due && first.Seq < seq {
				if due = false; !yield(first.Seq, first.ID) {
					return
				}
			}
			if !yield(seq, string(id)) {
				return
			}
		}
		if due {
			yield(first.Seq, first.ID)
		}
	}
}

// SentSince counts what a session has sent to one recipient since then, up to limit. Held mail does not count.
func (v *View) SentSince(from, to string, since time.Time, limit int) int {
	count, prefix := 0, ratePrefix(from, to)
	for range v.scan(prefix, prefix.at(uint64(max(since.UnixNano(), 0)))) {
		if count++; count >= limit {
			break
		}
	}
	return count
}

// Page gathers up to limit of those messages, within a budget of bytes, less those that skip picks.
func (v *View) Page(ids iter.Seq2[uint64, string], limit, budget int, skip func(Mail) bool) bus.Page {
	// overhead stands for a message's fields, so that a page of tiny bodies is bounded too.
	const overhead = 128
	page, last := bus.Page{Messages: []bus.Message{}}, uint64(0)
	for seq, id := range ids {
		m, found := v.mailAt(seq, id)
		if !found || skip != nil && skip(m) {
			continue
		}
		budget -= m.Size + len(m.FromName) + len(m.Subject) + overhead
		if len(page.Messages) == limit || budget < 0 && len(page.Messages) > 0 {
			page.Next = last
			break
		}
		page.Messages, last = append(page.Messages, v.Whole(m)), seq
	}
	return page
}
