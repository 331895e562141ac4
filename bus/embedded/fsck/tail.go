package fsck

import (
	"errors"
	"fmt"
	"os"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// batchesDir is where JetStream stages an atomic batch.
const batchesDir = "batches"

// format1Append is the most events that format 1 wrote before one fsync.
const format1Append = 1000

// syncedUpTo gives the last event that is known to have reached the disk. A missing event
// at or below it is damage. One above it was never acknowledged: a power loss may keep any
// pages of the last write and lose the others.
//
// The mark may be stale after a power loss, but the entries themselves bear witness. JetStream
// syncs a plain event, or an atomic batch, before it writes the next. So a sound entry proves
// that everything before its own batch was synced.
func syncedUpTo(blocks []block, marked uint64, format int) uint64 {
	synced := marked
	for _, b := range blocks {
		if format == 1 && marked > 0 { // its entries do not say where their append began
			synced = max(synced, b.highest-min(b.highest, format1Append))
		} else {
			synced = max(synced, b.synced)
		}
	}
	return synced
}

// repairTail deals with the append that a crash or a fault cut short, which nobody was told of.
// It keeps the events before the first hole, and makes them durable before they are served.
func repairTail(dir home.Dir, found *Report) error {
	// JetStream would finish a batch from its staged copy, which may be as torn as the log.
	if err := os.RemoveAll(streams.Path(dir, streams.Events, batchesDir)); err != nil {
		return err
	}
	// Unless a clean stop wrote it, the index may name events that never reached the disk. JetStream makes another.
	if index, err := stampOf(indexPath(dir)); err == nil && index != found.cache.Index {
		if err := os.Remove(indexPath(dir)); err != nil {
			return err
		}
	}
	synced, repaired := found.synced, false
	for _, b := range found.blocks {
		if b.flawless() && b.highest <= synced {
			continue
		}
		if err := rewriteTail(blockPath(dir, b.Index), b.Index, synced, found.Last); err != nil {
			return fmt.Errorf("the end of the log cannot be synced: %w; check the disk", err)
		}
		repaired = true
	}
	if !repaired {
		return nil
	}
	return home.Sync(streams.Path(dir, streams.Events, streams.BlocksDir))
}

// rewriteTail cuts a block after event last, writes its events above synced once more, and syncs it.
// When an fsync fails, Linux may keep the bytes only in memory, and let the next one succeed without them.
func rewriteTail(path string, index int, synced, last uint64) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	from, end := 0, 0
	for entry := range entries(index, data) {
		if entry.seq > last {
			break
		}
		if end = entry.end; entry.seq <= synced {
			from = end
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data[from:end], int64(from))
	return errors.Join(err, file.Truncate(int64(end)), file.Sync(), file.Close())
}
