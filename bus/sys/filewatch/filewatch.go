// Package filewatch turns changes of files and directories into cues.
package filewatch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"supercode/bus/service"
	"supercode/bus/sys/home"
)

// Watcher watches any number of paths. One that does not exist yet is watched through
// the nearest directory that does, unless that is the user's home: see Recheck.
// The zero Watcher is ready, and safe for concurrent use.
type Watcher struct {
	mu      sync.Mutex
	system  *fsnotify.Watcher // made at first use, since a user gets only so many
	reading sync.WaitGroup
	closed  bool
	watches map[chan<- struct{}][]watch
}

type watch struct {
	path, through string
	unwatched     bool // through is the user's home
}

// Watch makes cued ready whenever one of the paths, or an entry of one, changes.
// It replaces the channel's earlier paths. Call it before every look: a cue may
// mean no more than that a directory on the way has appeared.
func (w *Watcher) Watch(cued chan<- struct{}, paths ...string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || w.system == nil && len(paths) == 0 {
		return nil
	}
	if w.system == nil {
		system, err := fsnotify.NewWatcher()
		if err != nil {
			return fmt.Errorf("files cannot be watched; raise the system's limit on file notifications: %w", err)
		}
		w.system, w.watches = system, map[chan<- struct{}][]watch{}
		w.reading.Go(w.read)
	}
	former := w.watches[cued]
	delete(w.watches, cued)
	var errs []error
	for _, path := range paths {
		var added watch
		// What was missing may have appeared before its directory was watched.
		for {
			resolved := home.RealPath(path)
			existing := nearest(resolved)
			if existing == added.through {
				break
			}
			former, added = append(former, added), watch{resolved, existing, isUserHome(existing)}
			if added.unwatched {
				continue
			}
			if err := add(w.system.Add, existing); err != nil {
				errs = append(errs, fmt.Errorf("watch %s: %w", existing, err))
			}
		}
		w.watches[cued] = append(w.watches[cued], added)
	}
	for _, old := range former {
		if old.through != "" && !w.needs(old.through) {
			_ = w.system.Remove(old.through) // the system drops the watch of a deleted file itself
		}
	}
	return errors.Join(errs...)
}

// add starts the system's watch of a path that may just have gone. On macOS that opens each entry of
// a directory, and fails at a link to a socket, though the directory is watched by then. The second try says so.
func add(systemAdd func(path string) error, path string) error {
	err := systemAdd(path)
	if errors.Is(err, syscall.EOPNOTSUPP) {
		err = systemAdd(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// isUserHome reports whether a real path is the user's home directory, which is never watched. On macOS a watch
// would open Desktop, Documents and Downloads, for each of which the system asks the user's consent.
func isUserHome(path string) bool {
	dir, err := os.UserHomeDir()
	return err == nil && path == home.RealPath(dir)
}

// Recheck gives the cues that a watch of the user's home would have, for paths whose first part has appeared
// in it since they were watched, and reports whether there were any. Call it whenever the user acts.
func (w *Watcher) Recheck() bool {
	return w.cue(func(on watch) bool { return on.unwatched && nearest(on.path) != on.through })
}

// nearest gives the longest part of an absolute path that exists.
func nearest(path string) string {
	for path != filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			break
		}
		path = filepath.Dir(path)
	}
	return path
}

func (w *Watcher) needs(through string) bool {
	for _, watches := range w.watches {
		if slices.ContainsFunc(watches, func(other watch) bool { return other.through == through }) {
			return true
		}
	}
	return false
}

func (w *Watcher) read() {
	for {
		select {
		case event, open := <-w.system.Events:
			if !open {
				return
			}
			w.cue(func(on watch) bool {
				return event.Name == on.path || filepath.Dir(event.Name) == on.path || strings.HasPrefix(on.path, event.Name+"/")
			})
		case _, open := <-w.system.Errors:
			if !open {
				return
			}
			// Events were dropped, and any of them may have mattered.
			w.cue(func(watch) bool { return true })
		}
	}
}

func (w *Watcher) cue(concerns func(watch) bool) (given bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for cued, watches := range w.watches {
		if slices.ContainsFunc(watches, concerns) {
			service.Signal(cued)
			given = true
		}
	}
	return given
}

// Close ends every watch.
func (w *Watcher) Close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	if w.system != nil {
		w.system.Close()
		w.reading.Wait()
	}
}

// Until calls done now and after each change of path or of an entry of it, until it says so or fails, or ctx ends.
func Until(ctx context.Context, path string, done func() (bool, error)) error {
	var w Watcher
	defer w.Close()
	for cued := make(chan struct{}, 1); ; {
		if err := w.Watch(cued, path); err != nil {
			return err
		}
		if over, err := done(); over || err != nil {
			return err
		}
		var lookAgain time.Duration
		if w.watches[cued][0].unwatched {
			lookAgain = 100 * time.Millisecond
		}
		if !service.Sleep(ctx, cued, lookAgain) {
			return context.Cause(ctx)
		}
	}
}
