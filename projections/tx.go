package projections

import (
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"supercode/bus"
)

// Tx is the store plus events that are not committed yet.
//
// It writes a message and its places in the lists only when a list is read or the
// Tx ends. A run of events thus writes each message and each list's head once,
// and mail that came and went within the run never enters a list at all.
type Tx struct {
	*View
	batch *pebble.Batch
	// cachedWrites is what the batch holds for the keys that the store caches; nil for a removal.
	cachedWrites map[key][]byte
	drafts       []*draft
	draftOf      map[string]*draft
	position     uint64 // of the last event applied in this Tx
}

// draft is a message that has changed since it was last written.
type draft struct {
	mail   Mail
	listed []List // where the batch and the store have it; nil if it is new
}

// Begin starts a Tx, which must be closed.
func (s *Store) Begin() *Tx {
	tx := &Tx{batch: s.db.NewIndexedBatch(), cachedWrites: map[key][]byte{}, draftOf: map[string]*draft{}}
	tx.View = &View{store: s, reader: tx.batch, tx: tx}
	return tx
}

// Size is roughly the number of bytes waiting to be committed.
func (tx *Tx) Size() int {
	const draftSize = 512
	return tx.batch.Len() + draftSize*len(tx.drafts)
}

// Commit makes the applied events visible to queries, all at once.
func (tx *Tx) Commit() error {
	if tx.writeDrafts(); tx.position != 0 {
		tx.set(positionKey, binary.BigEndian.AppendUint64(nil, tx.position))
	}
	if tx.err != nil || tx.batch.Empty() {
		return tx.err
	}
	if err := tx.batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	for k, value := range tx.cachedWrites {
		tx.store.cache.put(k, value)
	}
	return nil
}

// Close drops whatever was not committed.
func (tx *Tx) Close() { _ = tx.batch.Close() }

func (tx *Tx) set(k key, value []byte) {
	if k.isCached() {
		tx.cachedWrites[k] = append([]byte{}, value...)
	}
	tx.fail(tx.batch.Set([]byte(k), value, nil))
}

func (tx *Tx) remove(k key) {
	if k.isCached() {
		tx.cachedWrites[k] = nil
	}
	tx.fail(tx.batch.Delete([]byte(k), nil))
}

func save[T any](tx *Tx, k key, record T) {
	value, err := bus.Encode(record)
	tx.fail(err)
	tx.set(k, value)
}

func (tx *Tx) saveMailbox(b Mailbox) { tx.set(mailboxKey(b.ID), pack(&b)) }

// saveMail keeps a message, which was in those lists when it was read.
func (tx *Tx) saveMail(m Mail, listed []List) {
	if d := tx.draftOf[m.ID]; d != nil {
		d.mail = m
		return
	}
	d := &draft{m, listed}
	tx.drafts, tx.draftOf[m.ID] = append(tx.drafts, d), d
}

func (tx *Tx) writeDrafts() {
	if len(tx.drafts) == 0 {
		return
	}
	drafts, changes := tx.drafts, listChanges{}
	tx.drafts = nil
	for _, d := range drafts {
		m := &d.mail
		lists := m.lists()
		for _, l := range d.listed {
			if !slices.Contains(lists, l) {
				changes.delist(tx, l, m.Seq)
			}
		}
		for _, l := range lists {
			if !slices.Contains(d.listed, l) {
				changes.enlist(tx, l, m.Seq, m.ID)
			}
		}
		if d.listed == nil {
			tx.set(placeKey(m.ID), binary.BigEndian.AppendUint64(nil, m.Seq))
		}
		tx.set(mailKey(m.Seq), pack(m))
		delete(tx.draftOf, m.ID)
	}
	changes.writeHeads(tx)
}
