package embedded

import (
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// salvage keeps every sound event of a damaged log, and records the rest as
// lost. If it is cut short, the log is refused again and it can be repeated.
func salvage(dir home.Dir, found *survey) error {
	slog.Warn("going on with what is left of the log", "damage", found.damage.detail())
	// The epoch goes first: nothing derived from the whole log may outlive a change to it.
	if err := newRecord(found.record.Lost).save(dir); err != nil {
		return err
	}
	if err := os.RemoveAll(streamDir(dir, streams.Events, blocksDir, indexFile)); err != nil {
		return err
	}
	aside := asideDir(dir, "damaged")
	for _, b := range found.blocks {
		if b.marred || b.sound != b.Size {
			if err := mendBlock(dir, b.Index, aside); err != nil {
				return err
			}
		}
	}
	if found.create {
		if err := removeSettings(dir, streams.Events); err != nil {
			return err
		}
	}
	// A lost tail's numbers are used again, so a consumer's place in it would skip new events.
	if found.damage.Missing.last() > found.last {
		if err := os.RemoveAll(streamDir(dir, streams.Events, consumersDir)); err != nil {
			return err
		}
	}
	if err := resetMark(dir, found.last); err != nil {
		return err
	}
	found.record, found.unrecorded = newRecord(found.present.absent(between(1, found.last))), false
	return found.record.save(dir)
}

// mendBlock rewrites a block with its sound events alone, and keeps the original in aside.
func mendBlock(dir home.Dir, index int, aside string) error {
	path := blockPath(dir, streams.Events, index)
	original, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(aside, 0o700); err != nil {
		return err
	}
	if err := home.WriteFile(filepath.Join(aside, filepath.Base(path)), original); err != nil {
		return err
	}
	mended, _ := soundEvents(index, original, sequenceMask)
	return home.WriteFile(path, mended)
}

// soundEvents gives a block with only its sound events up to last, and says which they are.
func soundEvents(index int, block []byte, last uint64) (kept []byte, events spans) {
	kept = make([]byte, 0, len(block))
	for entry := range entries(index, block) {
		if !entry.removed && entry.seq > events.last() && entry.seq <= last {
			kept, events = append(kept, block[entry.start:entry.end]...), events.add(between(entry.seq, entry.seq))
		}
	}
	return kept, events
}

// asideDir names a new directory for files that are taken out of use, which the owner may delete.
func asideDir(dir home.Dir, why string) string {
	return dir.Path("aside", why+"-"+time.Now().UTC().Format("20060102-150405.000000"))
}
