package projections

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"supercode/bus"
)

// Each event changes a row that the writer caches and one that it does not, so a query that mixed two states would see them differ.
func TestAQuerySeesOneStateWhileTheWriterCommits(t *testing.T) {
	const events = 3000
	store, err := Open(t.TempDir(), Origin{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var readers sync.WaitGroup
	defer readers.Wait()
	committed := make(chan struct{})
	defer close(committed)
	for range 3 {
		readers.Go(func() {
			for range committed {
				_, err := Query(store, func(v *View) (bus.None, error) {
					before, rows := v.Count(Unread("worker")), len(v.fields(key("k").and("lead")))
					if position := int(v.Position()); before != rows || position != rows {
						return bus.None{}, fmt.Errorf("one view has %d unread, %d keys and %d events", before, rows, position)
					}
					return bus.None{}, nil
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	for seq := uint64(1); seq <= events && !t.Failed(); seq++ {
		select {
		case committed <- struct{}{}:
		default:
		}
		m := bus.Message{ID: bus.NewMessageID(), Key: fmt.Sprint(seq), FromMailbox: "lead", ToMailbox: "worker", State: bus.Stored}
		tx := store.Begin()
		if err := tx.Apply(seq, bus.Event{Type: bus.MailStored, Message: &m}); err != nil {
			t.Error(err)
		}
		if err := tx.Commit(); err != nil {
			t.Error(err)
		}
		tx.Close()
	}
}

func TestTheCacheStaysWithinItsBound(t *testing.T) {
	var cache rowCache
	value := []byte(strings.Repeat("x", 1000))
	for i := range 3 * maxCacheBytes / len(value) {
		cache.put(mailboxKey(fmt.Sprint(i)), value)
	}
	if held := len(cache.rows) * len(value); held == 0 || held > maxCacheBytes {
		t.Errorf("%d bytes are held", held)
	}
}
