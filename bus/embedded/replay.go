package embedded

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// Replay calls each for every event above after, in order, up to the log's end
// at the time of the call. It steps over events whose loss was accepted, and
// stops with a *DamageError at any other that is missing.
//
// It reads the blocks, one at a time, and not through a consumer: that is many
// times faster, and other processes could pull from a consumer or delete it.
func (l *Log) Replay(ctx context.Context, after uint64, each func(seq uint64, data []byte) error) error {
	end, err := l.settledEnd(ctx)
	if err != nil || after >= end {
		return err
	}
	dir, next := l.store.home, l.lost.skip(after+1)
	missing := func(last uint64) error {
		forgetBlocks(dir)
		return &DamageError{Home: dir, Missing: l.lost.absent(between(next, min(last, end))), Cause: causeUnreadable}
	}
	indexes, err := blocksFrom(dir, next)
	if err != nil {
		return err
	}
	for _, index := range indexes {
		block, err := os.ReadFile(blockPath(dir, streams.Events, index))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for entry := range entries(index, block) {
			if entry.removed || entry.seq < next {
				continue
			}
			if entry.seq > next {
				return missing(entry.seq - 1)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := each(entry.seq, entry.data(block)); err != nil || entry.seq == end {
				return err
			}
			next = l.lost.skip(next + 1)
		}
	}
	return missing(end)
}

func (l *Log) settledEnd(ctx context.Context) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, errors.New("the log is closed")
	}
	err := l.settle(ctx)
	return l.Last(), err
}

// blocksFrom lists the block of EVENTS that should hold seq, and those after it.
func blocksFrom(dir home.Dir, seq uint64) ([]int, error) {
	indexes, err := blockIndexes(dir, streams.Events)
	for i, index := range slices.Backward(indexes) {
		if first := firstSeq(blockPath(dir, streams.Events, index)); first != 0 && first <= seq {
			return indexes[i:], err
		}
	}
	return indexes, err
}

// firstSeq is the sequence that a block claims to begin with, or zero.
func firstSeq(path string) uint64 {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	head := make([]byte, entryHead)
	if _, err := io.ReadFull(file, head); err != nil {
		return 0
	}
	return rawSeq(head)
}
