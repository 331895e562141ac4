package projections

import (
	"encoding/json"
	"time"

	"supercode/bus"
)

// Unsaved is a message that a runtime has taken, and that its transcript may still lack.
type Unsaved struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Offset is a place in the transcript that was before it.
	Offset int64 `json:"offset"`
}

// unsaved has a row for each of a mailbox's Unsaved, at the place of its receipt.
func unsaved(mailbox string) List { return List{key("V").and(mailbox)} }

// Unsaved gives the mail that a mailbox's harness may lose if it is ended now, oldest delivery first.
func (v *View) Unsaved(mailbox string) (rows []Unsaved) {
	for _, value := range v.IDs(unsaved(mailbox), 0) {
		rows = append(rows, v.unsavedRow(value))
	}
	return rows
}

func (v *View) unsavedRow(value string) (row Unsaved) {
	v.fail(json.Unmarshal([]byte(value), &row))
	return row
}

func (tx *Tx) noteUnsaved(seq uint64, mailbox string, receipt bus.Receipt) {
	b, _ := tx.Mailbox(mailbox)
	value, err := bus.Encode(Unsaved{ID: receipt.ID, At: receipt.At, Offset: b.Session.Offset})
	tx.fail(err)
	changes := listChanges{}
	changes.enlist(tx, unsaved(b.ID), seq, string(value))
	changes.writeHeads(tx)
}

// dropUnsaved stops doubting the mail that was taken until then, or all of it if that is zero.
func (tx *Tx) dropUnsaved(mailbox string, until time.Time) {
	var places []uint64
	for seq, value := range tx.IDs(unsaved(mailbox), 0) {
		if !until.IsZero() && tx.unsavedRow(value).At.After(until) {
			break
		}
		places = append(places, seq)
	}
	changes := listChanges{}
	for _, seq := range places {
		changes.delist(tx, unsaved(mailbox), seq)
	}
	changes.writeHeads(tx)
}
