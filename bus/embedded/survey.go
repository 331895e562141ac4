package embedded

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

const (
	causeSettings   = "its settings (meta.inf) cannot be read"
	causeUnreadable = "part of it cannot be read"
)

// DamageError is a log that is not whole.
type DamageError struct {
	Home    home.Dir
	Cause   string
	Missing spans // as far as can be told
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the log in %s is damaged: %s.\nGo back to a backup with `supercode daemon restore FILE`, "+
		"or keep what is left with `supercode daemon rebuild --accept-loss`", e.Home.Log(), e.detail())
}

func (e *DamageError) detail() string {
	switch e.Missing.count() {
	case 0:
		return e.Cause
	case 1:
		return fmt.Sprintf("%s, and event %v is missing", e.Cause, e.Missing)
	}
	return fmt.Sprintf("%s, and events %v are missing", e.Cause, e.Missing)
}

// survey is what a home's files say about its log, before JetStream has touched them.
type survey struct {
	record     record
	unrecorded bool // record is yet to be saved
	create     bool // the stream is yet to be made
	blocks     []block
	present    spans
	last       uint64
	damage     *DamageError
}

// prepare leaves the log fit for JetStream to open, or refuses and leaves it as it was.
func prepare(dir home.Dir, acceptLoss bool) (*survey, error) {
	found, err := inspect(dir, !acceptLoss)
	switch {
	case err != nil:
		return nil, err
	case found.damage != nil && !acceptLoss:
		return nil, found.damage
	case found.damage != nil:
		return found, salvage(dir, found)
	case found.create: // a first start may have been cut short
		return found, os.RemoveAll(streamDir(dir, streams.Events))
	}
	rememberBlocks(dir, found.blocks)
	return found, settleTail(dir, found)
}

// inspect writes nothing. Its error is a newer format, or a file that cannot be read.
func inspect(dir home.Dir, trust bool) (*survey, error) {
	record, recorded := readRecord(dir)
	format, hasSettings := readFormat(dir)
	if err := checkFormat("the log in "+dir.Log(), max(format, record.Format)); err != nil {
		return nil, err
	}
	blocks, err := surveyBlocks(dir, trust)
	if err != nil {
		return nil, fmt.Errorf("the log cannot be read: %w; check the disk and the file's owner, or go back to a backup with `supercode daemon restore FILE`", err)
	}
	found := &survey{record: record, create: !hasSettings, blocks: blocks}
	if record.Epoch == "" {
		found.record, found.unrecorded = newRecord(nil), true
	}
	reached, marred, written := readMark(dir), false, false
	for _, b := range blocks {
		reached, marred, written = max(reached, b.highest), marred || b.marred, written || b.Size > 0
		for _, events := range b.Events {
			found.present = found.present.add(events)
		}
	}
	found.last = found.present.last()
	damage := &DamageError{Home: dir, Missing: record.Lost.absent(found.present.absent(between(1, reached))...)}
	switch {
	case !hasSettings && !written && (recorded || reached > 0):
		damage.Cause = "its files are gone"
	case !hasSettings && written:
		damage.Cause = causeSettings
	case marred:
		damage.Cause = "some of its bytes have changed"
	case len(damage.Missing) > 0:
		damage.Cause = "part of it is gone"
	default:
		return found, nil
	}
	found.damage = damage
	return found, nil
}

func checkFormat(what string, format int) error {
	if format > bus.LogFormat {
		return fmt.Errorf("%s has format %d, from a newer supercode than this one, which reads format %d; nothing was changed; upgrade supercode",
			what, format, bus.LogFormat)
	}
	return nil
}

// readFormat reads the format from the stream's settings, if they are sound.
func readFormat(dir home.Dir) (format int, sound bool) {
	text, _ := os.ReadFile(streamDir(dir, streams.Events, server.JetStreamMetaFile))
	recorded, _ := os.ReadFile(streamDir(dir, streams.Events, server.JetStreamMetaFileSum))
	sum := checksummer(streams.Events)
	sum.Write(text)
	var settings struct {
		Metadata map[string]string `json:"metadata"`
	}
	if hex.EncodeToString(sum.Sum(nil)) != string(recorded) || json.Unmarshal(text, &settings) != nil {
		return 0, false
	}
	format, _ = strconv.Atoi(settings.Metadata[formatKey])
	return format, true
}

// settleTail deals with the append that a crash or a fault cut short, which nobody was told
// of: a part of an event is dropped, and whole ones are made durable before they are served.
func settleTail(dir home.Dir, found *survey) error {
	marked := readMark(dir)
	// However stale the mark is, no append begins until the one before it is synced.
	synced := max(marked, found.last-min(found.last, MaxAppendRecords))
	for _, b := range found.blocks {
		path := blockPath(dir, streams.Events, b.Index)
		if b.sound != b.Size {
			if err := os.Truncate(path, b.sound); err != nil {
				return err
			}
		}
		if b.Events.last() > marked {
			if err := syncAnew(path, b.Index, synced); err != nil {
				return fmt.Errorf("the end of the log cannot be synced: %w; check the disk", err)
			}
		}
	}
	return nil
}

// syncAnew writes a block's events above after once more, and syncs it. When an fsync
// fails, Linux may keep the bytes only in memory, and let the next one succeed without them.
func syncAnew(path string, index int, after uint64) error {
	block, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	from := len(block)
	for entry := range entries(index, block) {
		if entry.seq > after {
			from = entry.start
			break
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(block[from:], int64(from))
	return errors.Join(err, file.Sync(), file.Close())
}
