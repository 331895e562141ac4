package projections

import (
	"encoding/binary"
	"slices"
	"time"

	"supercode/bus"
)

func (tx *Tx) applyDelivery(event bus.Event) {
	fact := event.Delivery
	tx.changeMailbox(event.Mailbox, func(b *Mailbox) {
		b.Delivery.apply(fact)
		if fact.Heard {
			b.Handover.Untold, b.Handover.Unfinished = false, false
		}
		if fact.Cursor != nil && fact.Cursor.SessionID == b.Session.ID {
			b.Session.Offset = fact.Cursor.Offset
		}
	})
	tx.changeAll(fact.Saved, func(m *Mail) { m.Taken = time.Time{} })
	tx.changeAll(fact.Forgotten, func(m *Mail) { m.Taken, m.Forgotten = time.Time{}, true })
	tx.changeAll(fact.Repeated, func(m *Mail) { tx.noteUnsaved(m, event.At) })
	tx.changeAll(fact.Alone, func(m *Mail) { m.Alone = true })
	tx.spend(fact.Spent)
	if len(fact.Dismissed) > 0 {
		tx.dismiss(event.Mailbox, fact.Dismissed)
	}
	if fact.Setback != nil {
		tx.saveSetback(*fact.Setback)
	}
}

func (d *Delivery) apply(fact *bus.DeliveryFact) {
	for _, a := range fact.Attempts {
		d.Attempts = put(d.Attempts, a, a.State == bus.AttemptClosed, func(other bus.Attempt) bool { return other.ID == a.ID })
	}
	for _, w := range fact.Work {
		d.Work = put(d.Work, w, w.Done, func(other bus.OpenWork) bool { return other.ID == w.ID })
	}
	for _, c := range fact.Causes {
		// A long turn can take any number of inputs from one party, and the guards need only the furthest.
		i := slices.IndexFunc(d.Causes, func(other bus.Cause) bool {
			return other.From == c.From && other.Person == c.Person && other.Prompt == c.Prompt && other.Reply == c.Reply && slices.Equal(other.Tasks, c.Tasks)
		})
		if i >= 0 {
			c.Hops = max(c.Hops, d.Causes[i].Hops)
			d.Causes = slices.Delete(d.Causes, i, i+1)
		}
		d.Causes = append(d.Causes, c)
	}
	for i := range d.Causes {
		d.Causes[i].Unread = d.Causes[i].Unread && !fact.Heard
	}
	d.Heard, d.Kept = d.Heard || fact.Heard, max(d.Kept, fact.Kept)
	replace(&d.Pause, fact.Pause)
	replace(&d.Backoff, fact.Backoff)
	replace(&d.Stall, fact.Stall)
	if fact.Interrupt != "" {
		d.Interrupt = fact.Interrupt
	}
}

// put replaces the item that is the same, or adds one, or removes it.
func put[T any](items []T, item T, remove bool, same func(T) bool) []T {
	switch i := slices.IndexFunc(items, same); {
	case remove:
		return slices.DeleteFunc(items, same)
	case i >= 0:
		items[i] = item
		return items
	}
	return append(items, item)
}

func replace[T any](field, with *T) {
	if with != nil {
		*field = *with
	}
}

func (tx *Tx) spend(root string) {
	if root != "" {
		tx.set(spentKey(root), binary.BigEndian.AppendUint64(nil, uint64(tx.Spent(root)+1)))
	}
}

func (tx *Tx) saveSetback(s bus.Setback) { save(tx, setbackKey(s.Mailbox, s.ID), s) }

// dismiss removes the setbacks with those ids, and those that are about no other mail than that.
func (tx *Tx) dismiss(mailbox string, ids []string) {
	named := func(id string) bool { return slices.Contains(ids, id) }
	for _, s := range tx.SetbacksOf(mailbox) {
		had := len(s.Mail)
		s.Mail = slices.DeleteFunc(s.Mail, named)
		switch {
		case named(s.ID) || had > 0 && len(s.Mail) == 0:
			tx.remove(setbackKey(mailbox, s.ID))
		case len(s.Mail) < had:
			tx.saveSetback(s)
		}
	}
}

func (tx *Tx) dropSetbacks(mailbox string) {
	for _, id := range tx.fields(allSetbacks.and(mailbox)) {
		tx.remove(setbackKey(mailbox, id))
	}
}
