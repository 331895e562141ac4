package dotfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"supercode/bus/sys/home"
)

// Ledger is the file that remembers what was changed, so that exactly that can be undone.
type Ledger struct {
	path    string
	lock    *flock.Flock
	records []Record
}

// OpenLedger reads a home's ledger. One that is to be written is held until Close.
func OpenLedger(dir home.Dir, writing bool) (*Ledger, error) {
	l := &Ledger{path: dir.Path("setup.json"), lock: flock.New(dir.Path("setup.lock"), flock.SetPermissions(0o600))}
	if writing {
		if err := errors.Join(dir.Make(), l.lock.Lock()); err != nil {
			return nil, err
		}
	}
	if err := home.ReadJSON(l.path, &l.records); err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.Close()
		return nil, fmt.Errorf("%s cannot be read; delete it: %w", l.path, err)
	}
	return l, nil
}

// Close lets the next writer in.
func (l *Ledger) Close() { l.lock.Close() }

// Plan gives the edit of each file, or none if any cannot be made.
func Plan(files []File) ([]*Edit, error) { return planEach(files, File.Plan) }

func planEach[T any](sources []T, plan func(T) (*Edit, error)) ([]*Edit, error) {
	edits := make([]*Edit, len(sources))
	for i, source := range sources {
		var err error
		edits[i], err = plan(source)
		if err != nil {
			return nil, err
		}
	}
	return edits, nil
}

// PlanUndo gives the edits that take back what was changed in those files, or in others beside them.
func (l *Ledger) PlanUndo(files []File) ([]*Edit, error) {
	records := slices.DeleteFunc(slices.Clone(l.records), func(r Record) bool {
		return !slices.ContainsFunc(files, func(f File) bool { return filepath.Dir(f.Path) == filepath.Dir(r.Path) })
	})
	if len(records) > 0 {
		return planEach(records, Record.Undo)
	}
	// The ledger may have gone with its home. Files that hold every setting to the letter were written by us.
	edits, _ := Plan(files)
	if len(edits) == 0 || slices.ContainsFunc(edits, func(e *Edit) bool { return len(e.Changes) > 0 }) {
		return nil, nil
	}
	return planEach(files, func(f File) (*Edit, error) {
		record := Record{File: f}
		for _, setting := range f.Settings {
			record.Changes = append(record.Changes, Change{Setting: setting})
		}
		return record.Undo()
	})
}

// Apply records an edit, and then writes it: a change that was recorded but not made is harmless to undo.
func (l *Ledger) Apply(edit *Edit) error {
	if len(edit.Changes) == 0 {
		return nil
	}
	if i := slices.IndexFunc(l.records, func(r Record) bool { return r.Path == edit.Path }); i >= 0 {
		l.records[i].Merge(edit.Record)
	} else {
		l.records = append(l.records, edit.Record)
	}
	if err := l.save(); err != nil {
		return err
	}
	return edit.Write()
}

// Forget writes an edit of PlanUndo's, and then drops its file's record.
func (l *Ledger) Forget(edit *Edit) error {
	if err := edit.Write(); err != nil {
		return err
	}
	l.records = slices.DeleteFunc(l.records, func(r Record) bool { return r.Path == edit.Path })
	return l.save()
}

func (l *Ledger) save() error {
	if len(l.records) == 0 {
		return os.RemoveAll(l.path)
	}
	return home.WriteJSON(l.path, l.records)
}
