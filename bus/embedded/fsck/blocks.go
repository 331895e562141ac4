package fsck

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// block is what one file of EVENTS holds.
type block struct {
	Index int `json:"index"`
	fileStamp
	Events Spans `json:"events"`

	highest uint64 // sequence that any entry names
	// synced is the last event that must have been on disk before one of these entries was written.
	synced uint64
	// afterJunk is the first entry that follows bytes which are no entry, or zero.
	afterJunk uint64
	end       int64 // of its last entry
	read      bool  // it was read now, not taken from the cache
}

func (b block) flawless() bool { return b.afterJunk == 0 && b.end == b.Size }

func blockPath(dir home.Dir, index int) string {
	return streams.Path(dir, streams.Events, streams.BlocksDir, strconv.Itoa(index)+".blk")
}

func blockIndexes(dir home.Dir) ([]int, error) {
	files, err := os.ReadDir(streams.Path(dir, streams.Events, streams.BlocksDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var indexes []int
	for _, file := range files {
		name, isBlock := strings.CutSuffix(file.Name(), ".blk")
		if index, err := strconv.Atoi(name); isBlock && err == nil {
			indexes = append(indexes, index)
		}
	}
	slices.Sort(indexes)
	return indexes, nil
}

// checkBlocks reads the blocks of EVENTS, in order, except those that are as the cache has them.
func checkBlocks(dir home.Dir, known cache) ([]block, error) {
	indexes, err := blockIndexes(dir)
	if err != nil {
		return nil, err
	}
	blocks := make([]block, len(indexes))
	var readers errgroup.Group
	stride := min(runtime.GOMAXPROCS(0), 4)
	for first := range stride {
		readers.Go(func() (err error) {
			var buffer bytes.Buffer
			for i := first; i < len(indexes) && err == nil; i += stride {
				blocks[i], err = checkBlock(dir, indexes[i], known, &buffer)
			}
			return err
		})
	}
	return blocks, readers.Wait()
}

func checkBlock(dir home.Dir, index int, known cache, buffer *bytes.Buffer) (block, error) {
	path := blockPath(dir, index)
	stamp, err := stampOf(path)
	if err != nil {
		return block{}, err
	}
	if b, found := known.block(index, stamp); found {
		return b, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return block{}, err
	}
	defer file.Close()
	buffer.Reset()
	buffer.Grow(int(stamp.Size) + bytes.MinRead)
	if _, err := buffer.ReadFrom(file); err != nil {
		return block{}, err
	}
	b := parseBlock(index, buffer.Bytes())
	b.fileStamp = stamp
	return b, nil
}

func parseBlock(index int, data []byte) block {
	b := block{Index: index, read: true}
	for entry := range entries(index, data) {
		if !entry.removed && entry.seq <= b.Events.last() {
			continue
		}
		if b.afterJunk == 0 && int64(entry.start) != b.end {
			b.afterJunk = entry.seq
		}
		b.highest, b.end = max(b.highest, entry.seq), int64(entry.end)
		if entry.removed {
			b.synced = max(b.synced, entry.seq)
			continue
		}
		b.synced = max(b.synced, entry.seq-min(entry.seq, entry.placeInBatch(data)))
		b.Events = b.Events.Add(Between(entry.seq, entry.seq))
	}
	return b
}

// eventsOf gives the sound events of all the blocks.
func eventsOf(blocks []block) (events Spans) {
	for _, b := range blocks {
		for _, part := range b.Events {
			events = events.Add(part)
		}
	}
	return events
}
