package projections

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"supercode/bus"
)

// List is a mailbox's messages of one kind, oldest first.
type List struct{ rows key }

// The kinds of List, as the first letter of their keys.
const (
	unreadKind key = "U"
	heldKind   key = "H"
	askedKind  key = "O"
	inputKind  key = "I"
	owedKind   key = "D"
)

// Received is all the mail that a mailbox was ever sent.
func Received(mailbox string) List { return List{key("A").and(mailbox)} }

// Unread is the mail that is stored or handed, but not delivered.
func Unread(mailbox string) List { return List{unreadKind.and(mailbox)} }

// Owed is the mail of that mode that has yet to be handed over.
func Owed(mailbox string, mode bus.Mode) List { return List{owedKind.and(mailbox).and(string(mode))} }

// Held is the mail that a guard or the recipient holds.
func Held(mailbox string) List { return List{heldKind.and(mailbox)} }

// Asked is the delivered asks that have no answer.
func Asked(mailbox string) List { return List{askedKind.and(mailbox)} }

// Taken is the mail that a runtime's open turn has taken.
func Taken(mailbox string) List { return List{key("W").and(mailbox)} }

// Deferred is one sender's mail that waits for a turn of its own, which that sender's later mail may not pass.
func Deferred(mailbox, sender string) List { return List{key("F").and(mailbox).and(sender)} }

// Inputs is the deliveries other than mail that no model has taken yet.
func Inputs(mailbox string) List { return List{inputKind.and(mailbox)} }

// Asking is the asks that a mailbox has sent, and that have no answer yet.
func Asking(mailbox string) List { return List{key("G").and(mailbox)} }

// Answers is the unread mail that settles a message of the mailbox's own.
func Answers(mailbox string) List { return List{key("J").and(mailbox)} }

// Unsaved is the delivered mail that a mailbox's harness may lose if it is ended now.
func Unsaved(mailbox string) List { return List{key("X").and(mailbox)} }

// Forgotten is the delivered mail that a mailbox's harness has lost.
func Forgotten(mailbox string) List { return List{key("Y").and(mailbox)} }

// Unannounced is the mail of all mailboxes that has receipts with no event of their own yet.
func Unannounced() List { return List{key("Z").and("")} }

// head lets a list be counted without a scan, and read without stepping over
// the tombstones of everything that has left it.
type head struct{ count, first uint64 }

func (l List) headKey() key { return "^" + l.rows }

// updateLists comes before any read of a list.
func (v *View) updateLists() {
	if v.tx != nil {
		v.tx.writeDrafts()
	}
}

func (v *View) head(l List) (h head) {
	if heads, loaded := v.heads[l.rows[:1]]; loaded {
		return heads[l]
	}
	v.updateLists()
	v.get(l.headKey(), func(value []byte) { h = decodeHead(value) })
	return h
}

func decodeHead(value []byte) head {
	return head{count: binary.BigEndian.Uint64(value), first: binary.BigEndian.Uint64(value[8:])}
}

// loadHeads is for a query that looks at every mailbox. Most lists are empty, and one scan
// of a kind's heads costs less than looking for each in every level of the store.
func (v *View) loadHeads(kinds ...key) {
	if v.tx != nil {
		return
	}
	v.heads = map[key]map[List]head{}
	for _, kind := range kinds {
		heads, prefix := map[List]head{}, List{kind}.headKey()
		for rest, value := range v.scan(prefix, prefix) {
			heads[List{kind + key(rest)}] = decodeHead(value)
		}
		v.heads[kind] = heads
	}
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
		for seq, id := range v.IDs(l, 0) {
			if m, found := v.mailAt(seq, id); found && !yield(m) {
				return
			}
		}
	}
}

// Active gives the mailboxes that are listed in `who`, or have mail, inputs or asks that are not settled.
func (v *View) Active() []string {
	v.loadHeads(unreadKind, heldKind, askedKind, owedKind)
	boxes := slices.Concat(v.having(unreadKind), v.having(heldKind), v.having(askedKind), v.having(inputKind), v.fields(listedPrefix))
	slices.Sort(boxes)
	return slices.Compact(boxes)
}

func (v *View) having(kind key) []string {
	v.updateLists()
	return v.fields("^" + kind)
}

// listChanges is the heads of the lists whose rows are being changed.
type listChanges map[List]*changedHead

type changedHead struct {
	head
	firstLeft bool // first has left, and is only a lower bound
}

func (c listChanges) of(tx *Tx, l List) *changedHead {
	if c[l] == nil {
		c[l] = &changedHead{head: tx.head(l)}
	}
	return c[l]
}

func (c listChanges) enlist(tx *Tx, l List, seq uint64, id string) {
	h := c.of(tx, l)
	if h.count == 0 || seq < h.first {
		h.first, h.firstLeft = seq, false
	}
	h.count++
	tx.set(l.rows.at(seq), []byte(id))
}

func (c listChanges) delist(tx *Tx, l List, seq uint64) {
	h := c.of(tx, l)
	if h.count == 0 || seq < h.first {
		tx.fail(fmt.Errorf("event %d leaves the list %q, which it is not in", seq, l.rows))
		return
	}
	h.count--
	h.firstLeft = h.firstLeft || h.first == seq
	// A row is never set twice without a removal between, so the two may cancel out and leave no tombstone.
	tx.fail(tx.batch.SingleDelete([]byte(l.rows.at(seq)), nil))
}

// checkSingleDelete hears from a compaction that met a row of a list which was set twice, or removed twice.
// Such a row could come back, so the projections are rebuilt.
func (s *Store) checkSingleDelete(misuse pebble.PossibleAPIMisuseInfo) {
	if misuse.Kind == pebble.IneffectualSingleDelete || misuse.Kind == pebble.NondeterministicSingleDelete {
		slog.Error("a list of the projections is not as it should be", "fault", misuse.String())
		s.markDamaged()
	}
}

func (c listChanges) writeHeads(tx *Tx) {
	// Opening an iterator costs more than moving one forward, so all the lists share one, in order.
	var rows *pebble.Iterator
	for _, l := range slices.SortedFunc(maps.Keys(c), func(a, b List) int { return cmp.Compare(a.rows, b.rows) }) {
		h := c[l]
		if h.firstLeft && h.count > 0 {
			if rows == nil {
				var err error
				if rows, err = tx.batch.NewIter(nil); err != nil {
					tx.fail(err)
					return
				}
				defer func() { tx.fail(rows.Close()) }()
			}
			if rows.SeekGE([]byte(l.rows.at(h.first))) {
				h.first = binary.BigEndian.Uint64(rows.Key()[len(l.rows):])
			}
		}
		tx.setHead(l, h.head)
	}
}
