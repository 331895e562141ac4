package fsck

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// salvage keeps every sound event of a damaged log, and records the rest as
// lost. If it is cut short, the log is refused again and it can be repeated.
func salvage(dir home.Dir, found *Report) error {
	slog.Warn("going on with what is left of the log", "damage", found.damage.Detail())
	// The epoch goes first: nothing derived from the whole log may outlive a change to it.
	if err := newRecord(found.Record.Format, found.Record.Lost).Save(dir); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(indexPath(dir)), os.RemoveAll(streams.Path(dir, streams.Events, batchesDir))); err != nil {
		return err
	}
	present, aside := eventsOf(found.blocks), AsideDir(dir, "damaged")
	found.Last = present.last()
	for _, b := range found.blocks {
		if !b.flawless() || b.highest > found.Last {
			if err := mendBlock(dir, b.Index, aside); err != nil {
				return err
			}
		}
	}
	if found.Create {
		if err := RemoveSettings(dir, streams.Events); err != nil {
			return err
		}
	}
	// A lost tail's numbers are used again, so a consumer's place in it would skip new events.
	if found.damage.Missing.last() > found.Last {
		if err := os.RemoveAll(streams.Path(dir, streams.Events, streams.ConsumersDir)); err != nil {
			return err
		}
	}
	if err := resetMark(dir, found.Last); err != nil {
		return err
	}
	found.Record, found.Unrecorded = newRecord(found.Record.Format, present.Absent(Between(1, found.Last))), false
	return found.Record.Save(dir)
}

// mendBlock rewrites a block with its sound events alone, and keeps the original in aside.
func mendBlock(dir home.Dir, index int, aside string) error {
	path := blockPath(dir, index)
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
	mended, last := make([]byte, 0, len(original)), uint64(0)
	for entry := range entries(index, original) {
		if !entry.removed && entry.seq > last {
			mended, last = append(mended, original[entry.start:entry.end]...), entry.seq
		}
	}
	return home.WriteFile(path, mended)
}

// RemoveDerived removes what JetStream keeps beside the events: its index, and the consumers.
func RemoveDerived(dir home.Dir) error {
	return errors.Join(os.RemoveAll(indexPath(dir)), os.RemoveAll(streams.Path(dir, streams.Events, streams.ConsumersDir)))
}

// RemoveSettings lets a stream be made again around its blocks.
func RemoveSettings(dir home.Dir, stream string) error {
	return errors.Join(os.RemoveAll(streams.Path(dir, stream, server.JetStreamMetaFile)), os.RemoveAll(streams.Path(dir, stream, server.JetStreamMetaFileSum)))
}

// AsideDir names a new directory for files that are taken out of use, which the owner may delete.
func AsideDir(dir home.Dir, why string) string {
	return dir.Path("aside", why+"-"+time.Now().UTC().Format("20060102-150405.000000"))
}
