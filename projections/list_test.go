package projections

import (
	"testing"

	"supercode/scripts/lab/must"
)

func TestARowThatIsListedTwiceHasTheStoreRebuilt(t *testing.T) {
	store := must.Have(Open(t.TempDir(), Origin{}))
	defer store.Close()
	change := func(do func(*Tx, listChanges)) {
		tx, changes := store.Begin(), listChanges{}
		defer tx.Close()
		do(tx, changes)
		changes.writeHeads(tx)
		must.Pass(t, tx.Commit())
	}
	change(func(tx *Tx, c listChanges) { c.enlist(tx, Unread("worker"), 1, "m-1") })
	change(func(tx *Tx, _ listChanges) { tx.set(Unread("worker").rows.at(1), []byte("m-1")) })
	change(func(tx *Tx, c listChanges) { c.delist(tx, Unread("worker"), 1) })
	must.Pass(t, store.db.Flush())
	select {
	case <-store.Damaged():
	default:
		t.Error("nothing noticed")
	}
}
