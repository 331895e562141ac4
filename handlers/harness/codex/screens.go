package codex

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// The shared app-server keeps a thread loaded for a minute after its terminal UI
// has closed or moved on, and does not say who shows a thread. This file works that out.

// attachWithin is how long a terminal UI may take to mark a thread that it has opened.
const attachWithin = 2 * time.Second

// marksDir has a file for each thread, which a terminal UI writes whenever it opens that thread.
func marksDir(home string) string { return filepath.Join(home, "tui-thread-reference-capabilities") }

func markedAt(home, thread string) time.Time { return written(filepath.Join(marksDir(home), thread)) }

// loaded is a thread on the shared app-server.
type loaded struct {
	summary
	opened time.Time // zero if that was before we joined
	marked time.Time
	// shownBy is the terminal UIs of which one shows it. If tied is false, nothing is known.
	shownBy []bus.Process
	tied    bool
	// replaces is the thread that its terminal showed before, and replaced is true of that one.
	replaces string
	replaced bool
}

// screen is a running terminal UI.
type screen struct {
	bus.Process
	cwd     string
	started time.Time
}

// screens ties threads to terminal UIs, and waits for those to end.
type screens struct {
	home    string
	changed func()
	timer   *time.Timer
	awaited map[bus.Process]context.CancelFunc
	waiting sync.WaitGroup
}

// sightings gives the threads that somebody has open, or that are still at work. joined is true of the first look at a server.
func (s *screens) sightings(server bus.Process, threads []*loaded, joined bool) []harness.Sighting {
	threads = slices.DeleteFunc(threads, (*loaded).isHelper)
	if tellsLockers {
		s.tieAll(server, threads, joined)
	}
	var found []harness.Sighting
	shown := map[bus.Process]bool{}
	for _, t := range threads {
		state := t.activity()
		if t.shownBy = slices.DeleteFunc(t.shownBy, func(p bus.Process) bool { return !proc.Alive(p) }); t.replaced && state.InTurn() {
			t.tied, t.replaced = false, false // somebody uses it after all
		}
		if wait := attachWithin - time.Since(t.opened); tellsLockers && wait > 0 && state == bus.SessionIdle && t.marked.Before(t.opened.Add(-attachWithin)) {
			s.lookAgain(wait)
			continue
		}
		if t.tied && len(t.shownBy) == 0 && state == bus.SessionIdle {
			continue
		}
		session := bus.Session{
			Harness: Name, ID: t.ID, Cwd: t.Cwd, Home: s.home, Transcript: t.Path, Model: t.Model,
			Process: server, Guardian: server, Door: bus.AppServerDoor, Socket: controlSocket(s.home), Steers: true, State: state,
		}
		for _, process := range t.shownBy {
			if shown[process] = true; len(t.shownBy) == 1 {
				session.Process = process
			}
		}
		found = append(found, harness.Sighting{Session: session, Replaces: t.replaces})
	}
	s.await(shown)
	return found
}

// tieAll ties the threads that have been marked since the last look, in the order of their marks.
func (s *screens) tieAll(server bus.Process, threads []*loaded, joined bool) {
	var opened []*loaded
	for _, t := range threads {
		// A mark from long before the thread was loaded is an earlier terminal's.
		if at := markedAt(s.home, t.ID); !at.Equal(t.marked) && at.After(t.opened.Add(-attachWithin)) {
			*t = loaded{summary: t.summary, opened: t.opened, marked: at}
			opened = append(opened, t)
		}
	}
	if len(opened) == 0 {
		return
	}
	running, known := s.running(server)
	slices.SortFunc(opened, func(a, b *loaded) int { return a.marked.Compare(b.marked) })
	for _, t := range opened {
		if t.tied = known; known {
			t.tie(running, threads, !joined)
		}
	}
}

// tie finds who may have marked t: a terminal UI that ran by then, if possible
// one in t's directory, and if possible one that showed no thread yet. Only
// when the mark was witnessed can no other candidate have come and gone.
func (t *loaded) tie(running []screen, threads []*loaded, witnessed bool) {
	showing := func(ui screen) *loaded {
		for _, other := range threads {
			if slices.Equal(other.shownBy, []bus.Process{ui.Process}) {
				return other
			}
		}
		return nil
	}
	cwd := home.RealPath(t.Cwd)
	candidates := slices.DeleteFunc(slices.Clone(running), func(ui screen) bool { return ui.started.After(t.marked) })
	for _, unlikely := range []func(screen) bool{
		func(ui screen) bool { return ui.cwd != cwd },
		func(ui screen) bool { return showing(ui) != nil },
	} {
		if likely := slices.DeleteFunc(slices.Clone(candidates), unlikely); len(likely) > 0 {
			candidates = likely
		}
	}
	if len(candidates) == 1 && witnessed && candidates[0].cwd == cwd {
		// That is /new, /fork or /resume.
		if left := showing(candidates[0]); left != nil && left.activity() == bus.SessionIdle {
			t.replaces, left.shownBy, left.replaced = left.ID, nil, true
		}
	}
	for _, ui := range candidates {
		t.shownBy = append(t.shownBy, ui.Process)
	}
}

// running gives the home's terminal UIs. Every Codex process holds a lock in
// the home's tmp; known is false if not even the server is seen to.
func (s *screens) running(server bus.Process) (running []screen, known bool) {
	paths, _ := fs.Glob(os.DirFS(s.home), "tmp/arg0*/*/.lock") // only the pattern could be wrong
	for i, path := range paths {
		paths[i] = filepath.Join(s.home, path)
	}
	for path, pid := range proc.Lockers(paths) {
		process, alive := proc.Describe(pid)
		known = known || process.Process == server
		if alive && (Harness{}).Role(process) == harness.Host && process.Process != server && !showsNothing(process.Args()) {
			running = append(running, screen{Process: process.Process, cwd: proc.Cwd(pid), started: written(path)})
		}
	}
	return running, known
}

func showsNothing(args []string) bool {
	return slices.Contains(args, "--no-daemon") || len(args) > 1 && slices.Contains([]string{"app-server", "exec", "mcp-server", "sandbox"}, args[1])
}

func (s *screens) lookAgain(after time.Duration) {
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer = time.AfterFunc(after, s.changed)
}

// await reports the end of these processes, and no longer of any other.
func (s *screens) await(processes map[bus.Process]bool) {
	for process, cancel := range s.awaited {
		if !processes[process] {
			cancel()
			delete(s.awaited, process)
		}
	}
	for process := range processes {
		if s.awaited[process] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		s.awaited[process] = cancel
		s.waiting.Go(func() {
			if proc.Wait(ctx, process) == nil {
				s.changed()
			}
		})
	}
}

func (s *screens) close() {
	if s.timer != nil {
		s.timer.Stop()
	}
	s.await(nil)
	s.waiting.Wait()
}
