package projections

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"supercode/scripts/lab/must"
)

func TestNoCompactionWaitsForEver(t *testing.T) {
	store := must.Have(Open(t.TempDir(), Origin{}))
	defer store.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var compacting sync.WaitGroup
	defer compacting.Wait()
	for table := range 4 {
		compacting.Go(func() {
			first := fmt.Append(nil, "test", table)
			for range 15 {
				if err := errors.Join(store.db.Set(first, nil, pebble.NoSync), store.db.Compact(ctx, first, key(first).end(), false)); err != nil {
					t.Error(err)
				}
			}
		})
	}
}
