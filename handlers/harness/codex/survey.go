package codex

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// tellsLockers is true where the system says which process holds a lock. Codex
// names no process anywhere, so only there can a thread be tied to its terminal.
const tellsLockers = runtime.GOOS == "linux"

// Survey implements harness.SessionFinder.
func (Harness) Survey(home string, changed func()) harness.Survey {
	return &survey{home: home, changed: changed, screens: screens{home: home, changed: changed, awaited: map[bus.Process]context.CancelFunc{}}}
}

// HomeOf implements harness.SessionFinder.
func (Harness) HomeOf(transcript string) string {
	if home := harness.Above(transcript, "archived_sessions"); home != "" {
		return home
	}
	return harness.Above(transcript, "sessions")
}

// survey finds one home's threads: those on its shared app-server, and those of terminal UIs that do without one.
type survey struct {
	home    string
	changed func()
	server  atomic.Pointer[shared]
	threads map[string]*loaded
	screens screens
}

// locksDir has a file for each thread that some process has open, and which that process holds locked.
func locksDir(home string) string { return filepath.Join(home, "thread-writer-locks") }

func (v *survey) Paths() []string {
	paths := []string{filepath.Dir(controlSocket(v.home)), locksDir(v.home)}
	if tellsLockers {
		paths = append(paths, marksDir(v.home))
	}
	return paths
}

func (v *survey) Close() {
	if s := v.server.Swap(nil); s != nil {
		s.close()
	}
	v.threads = nil
	v.screens.close()
}

func (v *survey) Sessions(ctx context.Context) ([]harness.Sighting, error) {
	locks, err := v.locks()
	if err != nil {
		return nil, err
	}
	if s := v.server.Load(); s != nil && s.hasEnded() {
		v.Close()
	}
	joined := v.server.Load() == nil
	if joined && inUse(locks) {
		s, err := dialShared(ctx, v.home, v.changed)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED) {
			return nil, err
		}
		v.server.Store(s)
		v.threads = map[string]*loaded{}
	}
	var found []harness.Sighting
	if s := v.server.Load(); s != nil {
		if err := v.readNews(ctx, s, joined); err != nil {
			return nil, err
		}
		found = v.screens.sightings(s.process, slices.Collect(maps.Values(v.threads)), joined)
	}
	return append(found, v.alone(locks)...), nil
}

// locks gives each thread's lock file.
func (v *survey) locks() (map[string]string, error) {
	files, err := os.ReadDir(locksDir(v.home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	locks := map[string]string{}
	for _, file := range files {
		if id, isLock := strings.CutSuffix(file.Name(), ".lock"); isLock && harness.ValidID(id) {
			locks[id] = filepath.Join(locksDir(v.home), file.Name())
		}
	}
	return locks, nil
}

// inUse reports whether some thread is open, or being opened. Until then we keep
// away, because a server names all its threads after the first client to greet it.
func inUse(locks map[string]string) bool {
	paths := slices.Collect(maps.Values(locks))
	if !tellsLockers {
		return len(paths) > 0
	}
	return slices.ContainsFunc(paths, func(path string) bool { return time.Since(written(path)) < attachWithin }) || len(proc.Lockers(paths)) > 0
}

func (v *survey) readNews(ctx context.Context, s *shared, joined bool) error {
	news := s.news()
	for id := range news {
		now, err := s.read(ctx, id)
		if err != nil {
			s.note(slices.Collect(maps.Keys(news))...)
			return err
		}
		switch t := v.threads[id]; {
		case !now.activity().Live():
			delete(v.threads, id)
		case t != nil:
			t.summary = now
		case joined:
			v.threads[id] = &loaded{summary: now}
		default:
			v.threads[id] = &loaded{summary: now, opened: time.Now()}
		}
	}
	return nil
}

// alone gives the threads that terminal UIs have open outside the shared app-server.
func (v *survey) alone(locks map[string]string) []harness.Sighting {
	threads := map[string]string{}
	for id, path := range locks {
		if v.threads[id] == nil && !markedAt(v.home, id).IsZero() {
			threads[path] = id
		}
	}
	var found []harness.Sighting
	for path, pid := range proc.Lockers(slices.Collect(maps.Keys(threads))) {
		holder, running := proc.Describe(pid)
		if s := v.server.Load(); !running || s != nil && s.process == holder.Process || (Harness{}).Role(holder) != harness.Host {
			continue
		}
		found = append(found, harness.Sighting{Session: bus.Session{
			Harness: Name, ID: threads[path], Cwd: proc.Cwd(pid), Home: v.home, Process: holder.Process, State: bus.SessionIdle, Door: bus.InboxDoor,
			Reason: "this Codex is not on the shared app-server, as with --no-daemon; start it as plain `codex` to have mail enter",
		}})
	}
	return found
}

// written gives when a file last was, or the zero time.
func written(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
