package projections

import (
	"encoding/binary"
	"iter"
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
	// Session is the conversation that holds it.
	Session string `json:"session,omitempty"`
	// Taken is when a runtime's model took it, until the harness has saved it. Offset is a place in the transcript before that.
	Taken  time.Time `json:"taken,omitzero"`
	Offset int64     `json:"offset,omitempty"`
	// Forgotten and Alone are as in bus.DeliveryFact.
	Forgotten bool `json:"forgotten,omitempty"`
	Alone     bool `json:"alone,omitempty"`
	// Unannounced are the receipts that came with another event, and have yet to get their own.
	Unannounced []bus.State `json:"unannounced,omitempty"`

	// Of an ask: how often its recipient has reported on it and been asked for its answer,
	// whether it has been asked about a running command, and whether a final text has followed its reply.
	Notes      int  `json:"notes,omitempty"`
	Reminders  int  `json:"reminders,omitempty"`
	CheckedIn  bool `json:"checked_in,omitempty"`
	FollowedUp bool `json:"followed_up,omitempty"`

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

// Open reports whether it is an ask that has neither an answer nor a failure yet.
func (m Mail) Open() bool { return m.Ask && m.State != bus.Answered && m.State != bus.MailFailed }

// History gives all its receipts.
func (m Mail) History() []bus.Receipt { return append([]bus.Receipt{m.storedReceipt()}, m.Receipts...) }

// lists gives every List that holds it in its present state. The result is never nil.
func (m Mail) lists() []List {
	lists := make([]List, 0, 4)
	add := func(holds bool, list func(string) List, mailbox string) {
		if holds {
			lists = append(lists, list(mailbox))
		}
	}
	add(m.InOpenTurn, Taken, m.ToMailbox)
	if m.Kind.IsInput() {
		add(m.State.Unread(), Inputs, m.ToMailbox)
		return lists
	}
	add(true, Received, m.ToMailbox)
	add(m.State.Unread(), Unread, m.ToMailbox)
	add(m.State.Unread() && m.Answers, Answers, m.ToMailbox)
	add(m.State == bus.Held, Held, m.ToMailbox)
	add(m.State == bus.Delivered && m.Ask, Asked, m.ToMailbox)
	add(m.Open(), Asking, m.FromMailbox)
	add(m.State == bus.Stored && m.ToMachine != "", Outbound, m.ToMachine)
	add(!m.Taken.IsZero(), Unsaved, m.ToMailbox)
	add(m.Forgotten, Forgotten, m.ToMailbox)
	if m.State == bus.Stored {
		lists = append(lists, Owed(m.ToMailbox, m.Mode))
	}
	if m.State == bus.Stored && m.Mode == bus.AfterTurn {
		lists = append(lists, Deferred(m.ToMailbox, m.FromMailbox))
	}
	if len(m.Unannounced) > 0 {
		lists = append(lists, Unannounced())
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

// Notes gives the latest reports on an ask, at most limit, oldest first.
func (v *View) Notes(ask Mail, limit int) (notes []bus.Note) {
	for n := max(0, ask.Notes-limit); n < ask.Notes; n++ {
		note, _ := load[bus.Note](v, notePrefix(ask.Seq).at(uint64(n)))
		notes = append(notes, note)
	}
	return notes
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
	const overhead = 160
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
