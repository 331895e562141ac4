package embedded

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

const (
	blocksDir    = "msgs"
	consumersDir = "obs"
	indexFile    = "index.db" // JetStream's summary of the blocks, which it can do without
	// checkedFile spares a start from reading the blocks that have not changed since they were checked.
	checkedFile = "checked.json"
)

// block is what one file of EVENTS holds.
type block struct {
	Index   int   `json:"index"`
	Size    int64 `json:"size"`
	Changed int64 `json:"changed"` // its ctime, which no program can set
	Events  spans `json:"events"`

	highest uint64 // sequence that any entry names
	sound   int64  // bytes up to the end of its last event
	marred  bool   // something else lies before or between its events
	fresh   bool   // it was read, not remembered
}

func blockPath(dir home.Dir, stream string, index int) string {
	return streamDir(dir, stream, blocksDir, strconv.Itoa(index)+".blk")
}

// blockIndexes lists a stream's blocks in order.
func blockIndexes(dir home.Dir, stream string) ([]int, error) {
	files, err := os.ReadDir(streamDir(dir, stream, blocksDir))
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

// surveyBlocks checks every block of EVENTS or, with trust, those that have changed. It writes nothing.
func surveyBlocks(dir home.Dir, trust bool) ([]block, error) {
	indexes, err := blockIndexes(dir, streams.Events)
	if err != nil {
		return nil, err
	}
	known := map[int]block{}
	if trust {
		known = rememberedBlocks(dir)
	}
	blocks := make([]block, len(indexes))
	var readers errgroup.Group
	stride := min(runtime.GOMAXPROCS(0), 4)
	for first := range stride {
		readers.Go(func() (err error) {
			var buffer bytes.Buffer
			for i := first; i < len(indexes) && err == nil; i += stride {
				blocks[i], err = checkBlock(dir, indexes[i], known[indexes[i]], &buffer)
			}
			return err
		})
	}
	return blocks, readers.Wait()
}

func checkBlock(dir home.Dir, index int, known block, buffer *bytes.Buffer) (block, error) {
	path := blockPath(dir, streams.Events, index)
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return block{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if known.Size == stat.Size && known.Changed == stat.Ctim.Nano() {
		known.highest, known.sound = known.Events.last(), known.Size
		return known, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return block{}, err
	}
	defer file.Close()
	buffer.Reset()
	buffer.Grow(int(stat.Size) + bytes.MinRead)
	if _, err := buffer.ReadFrom(file); err != nil {
		return block{}, err
	}
	b := block{Index: index, Size: stat.Size, Changed: stat.Ctim.Nano(), fresh: true}
	for entry := range entries(index, buffer.Bytes()) {
		b.highest = max(b.highest, entry.seq)
		if entry.removed || entry.seq <= b.Events.last() {
			continue
		}
		b.marred = b.marred || int64(entry.start) != b.sound
		b.Events, b.sound = b.Events.add(between(entry.seq, entry.seq)), int64(entry.end)
	}
	return b, nil
}

func rememberedBlocks(dir home.Dir) map[int]block {
	var blocks []block
	known := map[int]block{}
	if home.ReadJSON(filepath.Join(dir.Log(), checkedFile), &blocks) == nil {
		for _, b := range blocks {
			known[b.Index] = b
		}
	}
	return known
}

// rememberBlocks notes the flawless blocks. If it fails, they are only read again.
// The last is always read: a change to it within one tick of the clock would not show.
func rememberBlocks(dir home.Dir, blocks []block) {
	blocks = slices.DeleteFunc(slices.Clone(blocks[:max(len(blocks)-1, 0)]), func(b block) bool { return b.marred || b.sound != b.Size })
	if !slices.ContainsFunc(blocks, func(b block) bool { return b.fresh }) {
		return
	}
	if text, err := json.Marshal(blocks); err == nil {
		_ = os.WriteFile(filepath.Join(dir.Log(), checkedFile), text, 0o600)
	}
}

// forgetBlocks has the next start read every block, after damage that left no trace in a file's times.
func forgetBlocks(dir home.Dir) { os.Remove(filepath.Join(dir.Log(), checkedFile)) }
