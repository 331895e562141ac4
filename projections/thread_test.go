package projections

import (
	"slices"
	"testing"

	"supercode/bus"
)

// Over a link, a reply can arrive before the message that its thread is named after, or without it.
func TestAThreadIsInTheOrderOfTheLog(t *testing.T) {
	for _, ids := range [][]string{{"root"}, {"root", "a", "b"}, {"a", "root", "b"}, {"a", "b", "root"}, {"a", "b"}} {
		store, err := Open(t.TempDir(), Origin{})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		tx := store.Begin()
		defer tx.Close()
		for i, id := range ids {
			if err := tx.Apply(uint64(i+1), bus.Event{Type: bus.MailStored, Message: &bus.Message{ID: id, Thread: "root"}}); err != nil {
				t.Fatal(err)
			}
		}
		for after := range len(ids) + 1 {
			var got []string
			for _, id := range tx.Thread("root", uint64(after)) {
				got = append(got, id)
			}
			if !slices.Equal(got, ids[after:]) {
				t.Errorf("of %q, after %d comes %q", ids, after, got)
			}
		}
	}
}
