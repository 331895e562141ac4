package dotfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// Format is the language of a file.
type Format string

// The formats.
const (
	JSON  Format = "json"
	JSONC Format = "jsonc" // JSON with comments and trailing commas
	TOML  Format = "toml"
)

const bom = "\ufeff"

// ErrContended is a file that its own program is writing, or has just written. A new plan may succeed.
var ErrContended = errors.New("another program is writing it")

// LockLife is how long a lock lasts untouched, before it is taken for that of a process that died.
const LockLife = 10 * time.Second

// File is a configuration file, present or not, and what it should hold.
type File struct {
	Path   string `json:"path"`
	Format Format `json:"format"`
	// Lock is the directory that the file's own program makes while it writes, if it has one.
	Lock     string    `json:"lock,omitempty"`
	Settings []Setting `json:"-"`
	text     string    // of a Script
}

// Record is all that was changed in one file.
type Record struct {
	File
	// Made is true if there was no file, and Blank holds its text if that was only space.
	Made    bool     `json:"made,omitempty"`
	Blank   *string  `json:"blank,omitempty"`
	Changes []Change `json:"changes"`
}

// Edit is a file's next text, not yet written.
type Edit struct {
	// Record has the changes that it makes or undoes, and none if the file stays as it is.
	Record
	before, after string
	gone          bool
}

func (f File) open() (e *Edit, d document, err error) {
	data, err := os.ReadFile(f.Path)
	e = &Edit{Record: Record{File: f, Made: errors.Is(err, fs.ErrNotExist)}, before: string(data)}
	if err != nil && !e.Made {
		return nil, nil, err
	}
	text := strings.TrimPrefix(e.before, bom)
	if f.Format == script {
		return e, &scriptDocument{text, f.text}, nil
	}
	if f.Format != TOML && strings.Trim(text, space) == "" {
		e.Blank, text = &e.before, "{}"+newline(text)
	}
	if f.Format == TOML {
		d, err = parseTOML(text)
	} else {
		d, err = parseJSON(text, f.Format == JSONC)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s cannot be read as %s: %w", f.Path, strings.ToUpper(string(f.Format)), err)
	}
	return e, d, nil
}

func (e *Edit) take(d document) {
	e.after = d.text()
	if strings.HasPrefix(e.before, bom) {
		e.after = bom + e.after
	}
}

// Plan gives the edit that makes the file hold its settings.
func (f File) Plan() (*Edit, error) {
	e, d, err := f.open()
	if err != nil {
		return nil, err
	}
	for _, setting := range f.Settings {
		change, err := apply(d, setting)
		if err != nil {
			return nil, fmt.Errorf("%s cannot take %s: %w", f.Path, strings.Join(setting.Path, "."), err)
		}
		if change != nil {
			e.Changes = append(e.Changes, *change)
		}
	}
	e.take(d)
	return e, nil
}

// Undo gives the edit that takes the recorded changes back.
func (r Record) Undo() (*Edit, error) {
	e, d, err := r.open()
	if err != nil {
		return nil, err
	}
	for _, change := range slices.Backward(r.Changes) {
		before := d.text()
		if err := revert(d, change); err != nil {
			return nil, fmt.Errorf("%s: %w", r.Path, err)
		}
		if d.text() != before {
			e.Changes = slices.Insert(e.Changes, 0, change)
		}
	}
	if e.take(d); d.text() == "" || d.get(nil).empty {
		e.gone = r.Made || r.Format == script
		if r.Blank != nil {
			e.after = *r.Blank
		}
	}
	return e, nil
}

// Merge adds the changes of a later edit. What a value first replaced is what Undo brings back.
func (r *Record) Merge(later Record) {
	for _, change := range later.Changes {
		i := slices.IndexFunc(r.Changes, func(c Change) bool { return slices.Equal(c.Path, change.Path) && (!c.Item || c.Value == change.Value) })
		if i < 0 {
			r.Changes = append(r.Changes, change)
		} else {
			r.Changes[i].Value = change.Value
		}
	}
}

// Write replaces the file at once, behind any link to it and with its mode. It refuses one that has changed since it was read.
func (e *Edit) Write() error {
	if len(e.Changes) == 0 {
		return nil
	}
	path := target(e.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if e.Lock != "" {
		if err := lock(e.Lock); err != nil {
			return err
		}
		defer os.Remove(e.Lock)
	}
	if now, _ := os.ReadFile(path); string(now) != e.before {
		return fmt.Errorf("%s has changed: %w", e.Path, ErrContended)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only", e.Path)
	}
	if e.gone {
		err := os.Remove(path)
		if dir := filepath.Dir(path); filepath.Base(dir) == Server {
			os.Remove(dir) // unless somebody has added to it
		}
		return err
	}
	return renameio.WriteFile(path, []byte(e.after), 0o600, renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions(), renameio.IgnoreUmask())
}

// target follows links, even one whose file does not exist yet.
func target(path string) string {
	for range 40 {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
			next = filepath.Join(cmp.Or(dir, filepath.Dir(path)), next)
		}
		path = next
	}
	return path
}

// lock makes a lock directory.
func lock(dir string) error {
	if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()) > LockLife {
		os.Remove(dir)
	}
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w, and holds %s", ErrContended, dir)
	}
	return err
}
