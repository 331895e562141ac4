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
	"sync"
	"syscall"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Survey implements harness.SessionFinder.
func (Harness) Survey(home string, changed func()) harness.Survey {
	v := &survey{home: home, changed: changed, exits: exitWatcher{ended: changed, awaited: map[bus.Process]context.CancelFunc{}}}
	v.timer = time.AfterFunc(time.Hour, changed)
	v.timer.Stop()
	return v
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

	mu      sync.Mutex // Deliver looks too
	server  *shared
	threads map[string]*loaded
	exits   exitWatcher
	timer   *time.Timer // calls changed
}

// locksDir has a file for each thread that some process has open, and which that process holds locked.
func locksDir(home string) string { return filepath.Join(home, "thread-writer-locks") }

func (v *survey) Paths() []string {
	paths := []string{filepath.Dir(controlSocket(v.home)), locksDir(v.home)}
	// On macOS a watch would hold open the mark of every thread there has ever been. A new thread is looked at again anyway.
	if runtime.GOOS != "darwin" {
		paths = append(paths, marksDir(v.home))
	}
	return paths
}

func (v *survey) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.leaveServer()
	v.timer.Stop()
}

func (v *survey) leaveServer() {
	if v.server != nil {
		v.server.close()
	}
	v.server, v.threads = nil, nil
	v.exits.close()
}

func (v *survey) Sessions(ctx context.Context) ([]harness.Sighting, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	locks, err := v.locks()
	if err != nil {
		return nil, err
	}
	if v.server != nil && v.server.hasEnded() {
		v.leaveServer()
	}
	joined := v.server == nil
	if joined {
		if err := v.join(ctx, locks); err != nil {
			return nil, err
		}
	}
	var found []harness.Sighting
	if v.server != nil {
		if err := v.update(ctx, joined); err != nil {
			return nil, err
		}
		found = v.sightings()
	}
	alone, err := v.alone(locks)
	return append(found, alone...), err
}

// locks gives each thread's lock file.
func (v *survey) locks() (map[string]string, error) {
	files, err := os.ReadDir(locksDir(v.home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	locks, dir := map[string]string{}, home.RealPath(locksDir(v.home))
	for _, file := range files {
		if id, isThread := lockedThread(file.Name()); isThread {
			locks[id] = filepath.Join(dir, file.Name())
		}
	}
	return locks, nil
}

// join connects to the shared app-server, if there is one and some thread is open or being opened.
// Until then we keep away, because a server names all its threads after the first client to greet it.
func (v *survey) join(ctx context.Context, locks map[string]string) error {
	if len(locks) == 0 || written(controlSocket(v.home)).IsZero() {
		return nil
	}
	paths := slices.Collect(maps.Values(locks))
	if !slices.ContainsFunc(paths, func(path string) bool { return time.Since(written(path)) < attachWithin }) {
		_, held, err := codexProcesses(func(args []string) bool { return slices.Contains(args, "app-server") })
		if err != nil || !slices.ContainsFunc(slices.Collect(maps.Values(held)), func(own proc.Holdings) bool {
			return slices.ContainsFunc(own.Locks, func(path string) bool { return slices.Contains(paths, path) })
		}) {
			return err
		}
	}
	server, err := dialShared(ctx, v.home, v.changed)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil
	}
	v.server, v.threads = server, map[string]*loaded{}
	return err
}

// update brings the server's threads up to date. joined is true of the first look at a server.
func (v *survey) update(ctx context.Context, joined bool) error {
	if err := v.readNews(ctx, v.server, joined); err != nil {
		return err
	}
	threads := slices.DeleteFunc(slices.Collect(maps.Values(v.threads)), (*loaded).isHelper)
	if err := v.tieAll(ctx, v.server, threads, !joined); err != nil {
		return err
	}
	var terminals []bus.Process
	var waits []time.Duration
	for _, t := range threads {
		if wait := t.review(time.Now()); wait > 0 {
			waits = append(waits, wait)
		}
		terminals = append(terminals, t.shownBy...)
	}
	if len(waits) > 0 {
		v.timer.Reset(slices.Min(waits))
	}
	v.exits.await(terminals)
	return nil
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

// sightings gives the server's threads that somebody may have open, or that are still at work.
func (v *survey) sightings() (found []harness.Sighting) {
	for _, t := range v.threads {
		left := t.visibility == replaced || t.visibility == unshown
		if t.isHelper() || t.awaitsMark(time.Now()) || left && t.activity() == bus.SessionIdle {
			continue
		}
		session := bus.Session{
			Harness: Name, ID: t.ID, Cwd: t.Cwd, Home: v.home, Transcript: t.Path, Model: t.Model, State: t.activity(),
			Process: v.server.process, Guardian: v.server.process, Door: bus.AppServerDoor, Socket: controlSocket(v.home), Steers: true,
		}
		if t.first.ApprovalPolicy != nil {
			session = t.first.apply(session)
		}
		if len(t.shownBy) == 1 {
			session.Process = t.shownBy[0]
		}
		if t.visibility == doubted {
			session.Door = bus.InboxDoor
			session.Reason = "its terminal may have gone on to another thread; mail enters again once it is used, or has stayed open for a minute"
		}
		found = append(found, harness.Sighting{Session: session, Replaces: t.replaces})
	}
	return found
}

// alone gives the threads that terminal UIs have open outside the shared app-server.
func (v *survey) alone(locks map[string]string) (found []harness.Sighting, _ error) {
	maps.DeleteFunc(locks, func(id, _ string) bool { return v.threads[id] != nil })
	if len(locks) == 0 {
		return nil, nil
	}
	running, err := terminalUIs(v.home)
	for _, ui := range running {
		if len(ui.threads) == 0 {
			continue
		}
		found = append(found, harness.Sighting{Session: bus.Session{
			Harness: Name, ID: ui.ownThread(v.home), Cwd: ui.cwd, Home: v.home, Process: ui.Process, State: bus.SessionIdle, Door: bus.InboxDoor,
			Reason: ui.outOfReach(),
		}})
	}
	return found, err
}

// written gives when a file last was, or the zero time.
func written(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
