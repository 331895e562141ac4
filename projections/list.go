package projections

import (
	"encoding/binary"
	"iter"

	"supercode/bus"
)

// List is a mailbox's messages of one kind, oldest first.
type List struct{ rows key }

// The kinds of List, as the first letter of their keys.
const (
	unreadKind key = "U"
	heldKind   key = "H"
	askedKind  key = "O"
)

// Received is all the mail that a mailbox was ever sent.
func Received(mailbox string) List { return List{key("A").and(mailbox)} }

// Unread is the mail that is stored or handed, but not delivered.
func Unread(mailbox string) List { return List{unreadKind.and(mailbox)} }

// Owed is the mail of that mode that has yet to be handed over.
func Owed(mailbox string, mode bus.Mode) List { return List{key("D").and(mailbox).and(string(mode))} }

// Held is the mail that a guard or the recipient holds.
func Held(mailbox string) List { return List{heldKind.and(mailbox)} }

// Asked is the delivered asks that have no answer.
func Asked(mailbox string) List { return List{askedKind.and(mailbox)} }

// Taken is the mail that a runtime's open turn has taken.
func Taken(mailbox string) List { return List{key("W").and(mailbox)} }

// deferred is one sender's mail that waits for a turn of its own, which that sender's later mail may not pass.
func deferred(mailbox, sender string) List { return List{key("F").and(mailbox).and(sender)} }

// head lets a list be counted without a scan, and read without stepping over
// the tombstones of everything that has left it.
type head struct{ count, first uint64 }

func (l List) headKey() key { return "^" + l.rows }

func (v *View) head(l List) (h head) {
	v.get(l.headKey(), func(value []byte) {
		h = head{count: binary.BigEndian.Uint64(value), first: binary.BigEndian.Uint64(value[8:])}
	})
	return h
}

func (tx *Tx) setHead(l List, h head) {
	if h.count == 0 {
		tx.remove(l.headKey())
		return
	}
	tx.set(l.headKey(), binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, h.count), h.first))
}

// Count is the length of a list.
func (v *View) Count(l List) int { return int(v.head(l).count) }

// Handed counts the mail that a mailbox's harness has accepted but not yet shown to its model.
func (v *View) Handed(mailbox string) int {
	count := v.Count(Unread(mailbox))
	for _, mode := range []bus.Mode{bus.Wake, bus.Queue, bus.AfterTurn} {
		count -= v.Count(Owed(mailbox, mode))
	}
	return count
}

// CountAfter counts the messages of a list that are later than the event after. It costs those that are not.
func (v *View) CountAfter(l List, after uint64) int {
	count := v.Count(l)
	for seq := range v.IDs(l, 0) {
		if seq > after {
			break
		}
		count--
	}
	return count
}

// IDs gives the messages of a list that are later than the event after, with their places in the log.
func (v *View) IDs(l List, after uint64) iter.Seq2[uint64, string] {
	return func(yield func(uint64, string) bool) {
		h := v.head(l)
		if h.count == 0 {
			return
		}
		for seq, id := range v.scan(l.rows, l.rows.at(max(h.first, after+1))) {
			if h.count--; !yield(binary.BigEndian.Uint64(seq), string(id)) || h.count == 0 {
				return
			}
		}
	}
}

// Each gives the messages of a list, without their bodies.
func (v *View) Each(l List) iter.Seq[Mail] {
	return func(yield func(Mail) bool) {
		for _, id := range v.IDs(l, 0) {
			if m, found := v.Mail(id); found && !yield(m) {
				return
			}
		}
	}
}

// WithUnread gives the mailboxes that have unread mail.
func (v *View) WithUnread() []string { return v.having(unreadKind) }

func (v *View) having(kind key) []string { return v.fields("^" + kind) }

func (tx *Tx) enlist(l List, m *Mail) {
	h := tx.head(l)
	if h.count == 0 || m.Seq < h.first {
		h.first = m.Seq
	}
	h.count++
	tx.set(l.rows.at(m.Seq), []byte(m.ID))
	tx.setHead(l, h)
}

func (tx *Tx) delist(l List, m *Mail) {
	h := tx.head(l)
	h.count--
	tx.remove(l.rows.at(m.Seq))
	if h.count > 0 && h.first == m.Seq {
		for seq := range tx.scan(l.rows, l.rows.at(m.Seq+1)) {
			h.first = binary.BigEndian.Uint64(seq)
			break
		}
	}
	tx.setHead(l, h)
}
