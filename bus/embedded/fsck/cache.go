package fsck

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// cache spares a start from reading the blocks that have not changed since they were checked.
type cache struct {
	Blocks []block `json:"blocks"`
	// Index is JetStream's summary of the blocks as a clean stop left it.
	Index fileStamp `json:"index"`
}

// fileStamp changes whenever its file does.
type fileStamp struct {
	Size    int64 `json:"size"`
	Changed int64 `json:"changed"` // its ctime, which no program can set
}

func stampOf(path string) (fileStamp, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return fileStamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return fileStamp{Size: stat.Size, Changed: stat.Ctim.Nano()}, nil
}

func cachePath(dir home.Dir) string { return filepath.Join(dir.Log(), "checked.json") }

func indexPath(dir home.Dir) string {
	return streams.Path(dir, streams.Events, streams.BlocksDir, "index.db")
}

func readCache(dir home.Dir) (c cache) {
	if home.ReadJSON(cachePath(dir), &c) != nil {
		return cache{}
	}
	return c
}

func (c cache) block(index int, stamp fileStamp) (block, bool) {
	i, found := slices.BinarySearchFunc(c.Blocks, index, func(b block, index int) int { return cmp.Compare(b.Index, index) })
	if !found || c.Blocks[i].fileStamp != stamp {
		return block{}, false
	}
	b := c.Blocks[i]
	b.highest, b.synced, b.end = b.Events.last(), b.Events.last(), b.Size
	return b, true
}

// writeCache notes the flawless blocks whose events are all at or below synced. If it fails, they are only read again.
// The last block is always read: a change to it within one tick of the clock would not show.
func writeCache(dir home.Dir, blocks []block, synced uint64, index fileStamp) {
	c := cache{Index: index}
	for _, b := range blocks[:max(len(blocks)-1, 0)] {
		if b.flawless() && b.highest <= synced && b.highest == b.Events.last() {
			c.Blocks = append(c.Blocks, b)
		}
	}
	if text, err := json.Marshal(c); err == nil {
		_ = os.WriteFile(cachePath(dir), text, 0o600)
	}
}

// NoteCleanStop checks what this run wrote, which spares the next start from it. JetStream must have closed the store.
func NoteCleanStop(dir home.Dir, last uint64) {
	blocks, err := checkBlocks(dir, readCache(dir))
	if err != nil {
		return
	}
	var index fileStamp
	if eventsOf(blocks).last() == last { // or an append was left in doubt
		index, _ = stampOf(indexPath(dir)) // an empty log has none
	}
	writeCache(dir, blocks, last, index)
}

// Distrust has the next start read every block, after damage that left no trace in a file's times.
func Distrust(dir home.Dir) { os.Remove(cachePath(dir)) }
