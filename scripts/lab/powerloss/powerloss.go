// Package powerloss imitates a power loss, which a kill cannot: a kill leaves the page cache intact.
package powerloss

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"supercode/bus/sys/home"
)

const page = 4096

// Imitate edits a home as a power loss and the reboot after it might have. Its daemon, and all
// that the daemon started, must have been killed. Nothing that was acknowledged is taken away:
//
//   - The log may get a torn append at its end, and its mark may be stale or empty.
//   - The last block of TURNS may lose its end, or a page.
//   - The other files that nobody syncs may be empty.
//   - Every file that names this boot of the machine names an earlier one.
func Imitate(dir home.Dir, random *rand.Rand) error {
	errs := []error{
		edit(lastBlock(dir, "EVENTS"), func(block []byte) []byte { return append(block, tornEntry(random)...) }),
		edit(dir.Path("log.last"), func(mark []byte) []byte { return staleMark(mark, random) }),
		edit(lastBlock(dir, "TURNS"), func(block []byte) []byte { return tear(block, random) }),
	}
	for _, pattern := range []string{"log/checked.json", "log/*/*/streams/TURNS/msgs/index.db", "starting", "agents/*/alive"} {
		paths, _ := filepath.Glob(dir.Path(pattern)) // the patterns are valid
		for _, path := range paths {
			if random.IntN(2) == 0 {
				errs = append(errs, os.Truncate(path, 0))
			}
		}
	}
	return errors.Join(append(errs, reboot(dir))...)
}

// edit passes over a file that is not there.
func edit(path string, change func([]byte) []byte) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, change(data), 0o600)
}

func lastBlock(dir home.Dir, stream string) string {
	paths, _ := filepath.Glob(dir.Path("log/*/*/streams", stream, "msgs/*.blk")) // the pattern is valid
	if len(paths) == 0 {
		return ""
	}
	return slices.MaxFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
}

// tornEntry is what may be left of an event that was being written: nothing, its length alone, or its start.
func tornEntry(random *rand.Rand) []byte {
	length := 100 + random.IntN(3*page)
	switch random.IntN(3) {
	case 0:
		return nil
	case 1:
		return make([]byte, length)
	}
	entry := binary.LittleEndian.AppendUint32(nil, uint32(length))
	entry = append(entry, bytes.Repeat([]byte(`{"torn":1}`), length/10)...)
	return entry[:1+random.IntN(length-10)]
}

func staleMark(mark []byte, random *rand.Rand) []byte {
	last, _ := strconv.ParseUint(strings.TrimSpace(string(mark)), 10, 64) // zero after an earlier loss
	if random.IntN(4) == 0 {
		return nil
	}
	return strconv.AppendUint(nil, last-min(last, random.Uint64N(200)), 10)
}

// tear spoils the last pages of a file.
func tear(data []byte, random *rand.Rand) []byte {
	at := len(data) - min(len(data), random.IntN(8*page))
	if random.IntN(2) == 0 {
		return data[:at]
	}
	clear(data[at:min(len(data), at+page)])
	return data
}

func reboot(dir home.Dir) error {
	this := []byte(home.BootID())
	earlier := bytes.Repeat([]byte("0"), len(this))
	return filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == dir.Log() || path == dir.Projections():
			return filepath.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		if data, err := os.ReadFile(path); err != nil || !bytes.Contains(data, this) {
			return err
		}
		return edit(path, func(data []byte) []byte { return bytes.ReplaceAll(data, this, earlier) })
	})
}
