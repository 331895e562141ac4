package fsck

import (
	"encoding/json"
	"errors"
	"io/fs"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// What the home knows of its log is kept beside the log's directory, so that it outlives it.
const (
	recordFile = "log.json"
	markFile   = "log.last"
)

// Record says that the home has a log.
type Record struct {
	Format int `json:"format"`
	// Epoch changes whenever events that were once served are taken away.
	Epoch string `json:"epoch"`
	// Lost is the events that the owner agreed to go on without.
	Lost Spans `json:"lost,omitempty"`
}

func newRecord(format int, lost Spans) Record {
	return Record{Format: format, Epoch: bus.RandomHex(4), Lost: lost}
}

// readRecord gives a record with no Epoch if the file is absent or damaged.
func readRecord(dir home.Dir) (_ Record, exists bool) {
	var r Record
	if err := home.ReadJSON(dir.Path(recordFile), &r); err != nil {
		return Record{}, !errors.Is(err, fs.ErrNotExist)
	}
	return r, true
}

// Save makes the record durable.
func (r Record) Save(dir home.Dir) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return home.WriteFile(dir.Path(recordFile), append(text, '\n'))
}

// Reset starts a new epoch, for a log of that format and length which takes the place of the home's.
func Reset(dir home.Dir, format int, last uint64, lost Spans) error {
	return errors.Join(newRecord(format, lost).Save(dir), resetMark(dir, last))
}

// RaiseFormat has older releases refuse the home from now on, whatever state its log is in.
func RaiseFormat(dir home.Dir) error {
	record, _ := readRecord(dir)
	if record.Format == bus.LogFormat {
		return nil
	}
	record.Format = bus.LogFormat
	return record.Save(dir)
}
