package fsck

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"supercode/bus/sys/home"
)

// Mark is the log's high-water mark: a length that it has reached on disk. It is written after
// the log's fsync and needs none of its own, since a stale mark only understates.
type Mark struct{ file *os.File }

// OpenMark opens the home's mark for writing.
func OpenMark(dir home.Dir) (*Mark, error) {
	file, err := os.OpenFile(dir.Path(markFile), os.O_WRONLY|os.O_CREATE, 0o600)
	return &Mark{file}, err
}

// Set notes that the events up to last are on disk.
func (m *Mark) Set(last uint64) error {
	_, err := m.file.WriteAt(markText(last), 0)
	return err
}

// Close makes the mark durable if it can.
func (m *Mark) Close() {
	_ = m.file.Sync()
	m.file.Close()
}

func readMark(dir home.Dir) uint64 {
	text, _ := os.ReadFile(dir.Path(markFile))
	last, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 63)
	if err != nil {
		return 0
	}
	return last
}

// resetMark lowers the mark, which must be durable.
func resetMark(dir home.Dir, last uint64) error {
	return home.WriteFile(dir.Path(markFile), markText(last))
}

func markText(last uint64) []byte { return fmt.Appendf(nil, "%020d\n", last) }
