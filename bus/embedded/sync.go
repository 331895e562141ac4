package embedded

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"supercode/bus/sys/home"
)

// dirSyncer makes a directory's names durable, with an fsync only when it has a new one.
type dirSyncer struct {
	path  string
	names []string // sorted, as last synced
	// modified is the directory's time when it was last listed, if that was old enough for any later change to move it.
	modified time.Time
}

func (d *dirSyncer) sync() error {
	const coarsestClock = 2 * time.Second // of a file system
	now := time.Now()
	info, err := os.Stat(d.path)
	if err != nil || info.ModTime().Equal(d.modified) {
		return err
	}
	dir, err := os.Open(d.path)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return err
	}
	slices.Sort(names)
	if !slices.Equal(names, d.names) {
		if err := dir.Sync(); err != nil {
			return err
		}
	}
	d.names, d.modified = names, time.Time{}
	if now.Sub(info.ModTime()) > coarsestClock {
		d.modified = info.ModTime()
	}
	return nil
}

// syncParents makes durable a directory of the home, and the way to it.
func syncParents(root home.Dir, dir string) error {
	for ; dir != string(root); dir = filepath.Dir(dir) {
		if err := home.Sync(dir); err != nil {
			return err
		}
	}
	return home.Sync(dir)
}

// syncTree makes durable all that is under a directory.
func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return home.Sync(path)
	})
}
