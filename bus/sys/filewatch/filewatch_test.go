package filewatch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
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

func TestTheUsersHomeIsNeverWatched(t *testing.T) {
	dir, w, cued := t.TempDir(), &Watcher{}, make(chan struct{}, 1)
	defer w.Close()
	t.Setenv("HOME", dir)
	if err := w.Watch(cued, dir+"/.codex/locks", dir); err != nil || len(w.system.WatchList()) > 0 || w.Recheck() {
		t.Fatalf("%q are watched: %v", w.system.WatchList(), err)
	}
	if err := os.Mkdir(dir+"/.codex", 0o700); err != nil || !w.Recheck() || len(cued) == 0 {
		t.Fatalf("no cue came for the new directory: %v", err)
	}
	if err := w.Watch(cued, dir+"/.codex/locks"); err != nil || len(w.system.WatchList()) != 1 || w.Recheck() {
		t.Errorf("%q are watched: %v", w.system.WatchList(), err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := Until(ctx, dir+"/later", func() (bool, error) { return os.Mkdir(dir+"/later", 0o700) != nil, nil }); err != nil {
		t.Errorf("a path that appeared in the home was missed: %v", err)
	}
}

func TestALinkToASocketDoesNotFailAWatchOnMacOS(t *testing.T) {
	results := []error{&os.PathError{Op: "open", Path: "control.sock", Err: syscall.EOPNOTSUPP}, nil}
	err := add(func(string) (err error) {
		err, results = results[0], results[1:]
		return err
	}, "control")
	if err != nil || len(results) > 0 {
		t.Errorf("got %v, with %d tries left", err, len(results))
	}
}
