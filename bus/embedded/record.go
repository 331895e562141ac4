package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"encoding/json"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// What the home knows of its log is kept beside the log's directory, so that it outlives it.
const (
	recordFile = "log.json"
	markFile   = "log.last"
)

// record says that the home has a log.
type record struct {
	Format int `json:"format"`
	// Epoch changes whenever events that were once served are taken away.
	Epoch string `json:"epoch"`
	// Lost is the events that the owner agreed to go on without.
	Lost spans `json:"lost,omitempty"`
}

func newRecord(lost spans) record {
	return record{Format: bus.LogFormat, Epoch: bus.RandomHex(4), Lost: lost}
}

// readRecord gives a record with no Epoch if the file is absent or damaged.
func readRecord(dir home.Dir) (_ record, exists bool) {
	var r record
	if err := home.ReadJSON(dir.Path(recordFile), &r); err != nil {
		return record{}, !errors.Is(err, fs.ErrNotExist)
	}
	return r, true
}

func (r record) save(dir home.Dir) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return home.WriteFile(dir.Path(recordFile), append(text, '\n'))
}

// mark is a length that the log has reached. It is written after the log's fsync
// and needs none of its own: if it is stale it understates, which is harmless.
type mark struct{ file *os.File }

func readMark(dir home.Dir) uint64 {
	text, _ := os.ReadFile(dir.Path(markFile))
	last, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 63)
	if err != nil {
		return 0
	}
	return last
}

func openMark(dir home.Dir) (*mark, error) {
	file, err := os.OpenFile(dir.Path(markFile), os.O_WRONLY|os.O_CREATE, 0o600)
	return &mark{file}, err
}

func (m *mark) set(last uint64) error {
	_, err := m.file.WriteAt(markText(last), 0)
	return err
}

func (m *mark) close() {
	_ = m.file.Sync()
	m.file.Close()
}

// resetMark lowers the mark, which must be durable.
func resetMark(dir home.Dir, last uint64) error {
	return home.WriteFile(dir.Path(markFile), markText(last))
}

func markText(last uint64) []byte { return fmt.Appendf(nil, "%020d\n", last) }
