package erase

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus/sys/home"
)

// settingsDirs hold no text of anybody's, like the files at the top of the home other than daemon.log.
var settingsDirs = []string{"ports", "turns", "keepers"}

// files searches all of the home but the two stores, and with change erases from it.
func (e *eraser) files(dir home.Dir, change bool) error {
	return filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case path == dir.Log() || path == dir.Projections() || path == dir.Path(planDir):
			return filepath.SkipDir
		case entry.Type().IsRegular():
			err = e.file(dir, path, change)
		}
		if errors.Is(err, fs.ErrNotExist) { // a harness has removed it meanwhile
			return nil
		}
		return err
	})
}

func (e *eraser) file(dir home.Dir, path string, change bool) error {
	name := strings.TrimPrefix(path, string(dir)+"/")
	top, _, isNested := strings.Cut(name, "/")
	e.found.setAside = e.found.setAside || top == "aside"
	data, err := os.ReadFile(path)
	if err != nil || isProgram(data) {
		return err
	}
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) { // gzip's, and so a backup's
		e.found.archives = append(e.found.archives, name)
		return nil
	}
	spans, isEnvironment := e.findInFile(string(data)), top == "environments"
	switch {
	case len(spans) == 0, isEnvironment && len(e.ids) > 0: // a variable is no copy of a message
		return nil
	case !isNested && path != dir.DaemonLog() || slices.Contains(settingsDirs, top):
		// A password of asterisks would let anybody in.
		e.found.keptFiles = append(e.found.keptFiles, name)
		return nil
	}
	e.found.files = append(e.found.files, name)
	if !change {
		return nil
	}
	if !json.Valid(data) || path == dir.DaemonLog() {
		return overwrite(path, spans)
	}
	edited, err := editJSON(data, !isEnvironment, func(_ field, s string) string { return replace(s, e.findInFile(s)) })
	if err != nil {
		return err
	}
	if err := home.WriteFile(path, edited); err != nil {
		return err
	}
	// What is left is part of the JSON around the strings.
	if spans = e.findInFile(string(edited)); len(spans) > 0 && isEnvironment {
		e.found.keptFiles = append(e.found.keptFiles, name)
		return nil
	}
	return overwrite(path, spans)
}

// isProgram tells the daemon's copies of its own programs, by the magic numbers of ELF and Mach-O.
func isProgram(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\x7fELF")) || bytes.HasPrefix(data, []byte("\xcf\xfa\xed\xfe"))
}

func (e *eraser) findInFile(s string) (found []span) {
	for _, t := range e.targets {
		if !t.isShort() {
			found = append(found, t.findWhole(s)...)
		}
	}
	return found
}

// overwrite keeps the file and its length, since a process may have it open to append.
func overwrite(path string, spans []span) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for _, erased := range spans {
		if _, err = file.WriteAt(bytes.Repeat([]byte(filler), erased.end-erased.start), int64(erased.start)); err != nil {
			break
		}
	}
	return errors.Join(err, file.Sync(), file.Close())
}
