// Package fsck checks and repairs the files of stream EVENTS. It is the only reader of
// JetStream's private formats, and changes a file only while JetStream has the store closed.
//
// It exists because JetStream does not check its files when it starts, and on meeting
// a bad entry silently cuts off the rest of that block.
package fsck

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

const causeSettings = "its settings (meta.inf) cannot be read"

// Report is what a home's files say about its log.
type Report struct {
	Record Record
	// Unrecorded is true if Record is yet to be saved, once the stream is durable.
	Unrecorded bool
	// Create is true if the stream is yet to be made, around any blocks that are there.
	Create bool
	// Last is the event with which the log ends.
	Last uint64

	blocks []block
	cache  cache
	synced uint64 // the events up to this one are known to have reached the disk
	damage *DamageError
}

// Prepare leaves the log fit for JetStream to open, or refuses and leaves it as it was.
// With acceptLoss it keeps what is sound of a damaged log, and records the rest as lost.
func Prepare(dir home.Dir, acceptLoss bool) (*Report, error) {
	var known cache
	if !acceptLoss {
		known = readCache(dir)
	}
	found, err := inspect(dir, known)
	switch {
	case err != nil:
		return nil, err
	case found.damage != nil && !acceptLoss:
		return nil, found.damage
	case found.damage != nil:
		return found, salvage(dir, found)
	case found.Create: // a first start may have been cut short
		return found, os.RemoveAll(streams.Path(dir, streams.Events))
	}
	if slices.ContainsFunc(found.blocks[:max(len(found.blocks)-1, 0)], func(b block) bool { return b.read }) {
		writeCache(dir, found.blocks, found.synced, known.Index)
	}
	return found, repairTail(dir, found)
}

// Verify reads every block, and gives a *DamageError unless the log is whole. It may run beside
// JetStream, and should before JetStream reads a whole log, which would cut a damaged block short.
func Verify(dir home.Dir) error {
	found, err := inspect(dir, cache{})
	if err != nil || found.damage == nil {
		return err
	}
	Distrust(dir)
	return found.damage
}

// inspect writes nothing. Its error is a newer format, or a file that cannot be read.
func inspect(dir home.Dir, known cache) (*Report, error) {
	record, recorded := readRecord(dir)
	format, hasSettings := readFormat(dir)
	if err := CheckFormat("the log in "+dir.Log(), max(format, record.Format)); err != nil {
		return nil, err
	}
	// The mark is read first, since beside a running JetStream it moves on.
	marked := readMark(dir)
	blocks, err := checkBlocks(dir, known)
	if err != nil {
		return nil, fmt.Errorf("the log cannot be read: %w; check the disk and the file's owner, or go back to a backup with `supercode daemon restore FILE`", err)
	}
	found := &Report{Record: record, Create: !hasSettings, blocks: blocks, cache: known, synced: syncedUpTo(blocks, marked, format)}
	if record.Epoch == "" {
		found.Record, found.Unrecorded = newRecord(cmp.Or(format, bus.LogFormat), nil), true
	}
	reached, written := marked, false
	for _, b := range blocks {
		reached, written = max(reached, b.highest), written || b.Size > 0
	}
	missing := record.Lost.Absent(eventsOf(blocks).Absent(Between(1, reached))...)
	found.Last = reached
	if len(missing) > 0 {
		found.Last = missing[0].First - 1
	}
	junkUpTo := func(last uint64) bool {
		return slices.ContainsFunc(blocks, func(b block) bool { return b.afterJunk != 0 && b.afterJunk <= last })
	}
	damage := &DamageError{Home: dir, Missing: missing}
	switch {
	case !hasSettings && !written && (recorded || reached > 0):
		damage.Cause = "its files are gone"
	case !hasSettings && written:
		damage.Cause = causeSettings
	case found.Last >= found.synced && !junkUpTo(found.Last):
		return found, nil // whatever is missing belongs to an append that a crash cut short
	case junkUpTo(reached):
		damage.Cause = "some of its bytes have changed"
	default:
		damage.Cause = "part of it is gone"
	}
	found.damage = damage
	return found, nil
}

// CheckFormat refuses a log or a backup that a newer release wrote.
func CheckFormat(what string, format int) error {
	if format > bus.LogFormat {
		return fmt.Errorf("%s has format %d, from a newer supercode than this one, which reads format %d; nothing was changed; upgrade supercode",
			what, format, bus.LogFormat)
	}
	return nil
}

// readFormat reads the format from the stream's settings, if they are sound.
func readFormat(dir home.Dir) (format int, sound bool) {
	text, _ := os.ReadFile(streams.Path(dir, streams.Events, server.JetStreamMetaFile))
	recorded, _ := os.ReadFile(streams.Path(dir, streams.Events, server.JetStreamMetaFileSum))
	sum := checksummer(streams.Events)
	sum.Write(text)
	var settings struct {
		Metadata map[string]string `json:"metadata"`
	}
	if hex.EncodeToString(sum.Sum(nil)) != string(recorded) || json.Unmarshal(text, &settings) != nil {
		return 0, false
	}
	format, _ = strconv.Atoi(settings.Metadata[streams.FormatKey])
	return format, true
}
