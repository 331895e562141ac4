package filewatch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAPathIsWatchedBeforeItExistsAndAfterItIsReplaced(t *testing.T) {
	root, w, cued := t.TempDir(), &Watcher{}, make(chan struct{}, 1)
	defer w.Close()
	if err := errors.Join(os.Mkdir(root+"/real", 0o700), os.Symlink(root+"/real", root+"/link")); err != nil {
		t.Fatal(err)
	}
	dir := root + "/link/home/sessions"
	// until looks as a site does: it watches, looks, and then waits for a cue.
	until := func(name string, change func() error) {
		t.Helper()
		changed := make(chan error, 1)
		for first := true; ; first = false {
			if err := w.Watch(cued, dir); err != nil {
				t.Fatal(err)
			}
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				break
			}
			if first {
				go func() { changed <- change() }()
			}
			select {
			case <-cued:
			case <-time.After(time.Minute):
				t.Fatalf("no cue came for %s", name)
			}
		}
		if err := <-changed; err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"a", "b", "c", "d", "e", "f", "g", "h"} {
		until(name, func() error {
			return errors.Join(os.RemoveAll(root+"/real/home"), os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		})
	}
	if err := w.Watch(cued); err != nil || len(w.system.WatchList()) > 0 {
		t.Errorf("%q are still watched: %v", w.system.WatchList(), err)
	}
}
