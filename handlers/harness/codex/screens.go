package codex

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
)

// The shared app-server keeps a thread loaded for a minute after its terminal UI has closed or moved on, and does
// not say who shows a thread. This file works that out from two signs. A terminal UI marks each thread that it
// opens, and gives the thread an MCP server on a port of its own, unless another terminal UI has the thread open.

const (
	// attachWithin is how long a terminal UI may take to mark a thread that it has opened.
	attachWithin = 2 * time.Second
	// unloadWithin is how long the server keeps an idle thread that nobody shows.
	unloadWithin = 75 * time.Second
)

// marksDir has a file for each thread, which a terminal UI writes whenever it opens that thread.
func marksDir(home string) string { return filepath.Join(home, "tui-thread-reference-capabilities") }

func markedAt(home, thread string) time.Time { return written(filepath.Join(marksDir(home), thread)) }

// visibility says whether a terminal UI shows a thread.
type visibility int

const (
	untied   visibility = iota // nothing is known of its client, which may be no terminal UI
	shown                      // by one of shownBy
	doubted                    // its terminal UI may have left it
	replaced                   // its terminal UI has gone on to another, while it was idle
	unshown                    // its terminal UI has closed, or has left it at work
)

// loaded is a thread on the shared app-server.
type loaded struct {
	summary
	// first is its policy before its first turn, if that has been asked for.
	first  policy
	opened time.Time // zero if that was before we joined
	marked time.Time

	visibility visibility
	shownBy    []bus.Process
	// alsoShown is true if a further terminal UI may have opened it.
	alsoShown bool
	doubtedAt time.Time
	// replaces is the thread that its terminal UI showed before.
	replaces string
}

// takesMail reports whether somebody would see what the thread does with mail.
func (t *loaded) takesMail() bool { return t.visibility == untied || t.visibility == shown }

func (t *loaded) isShownBy(ui terminalUI) bool {
	return slices.Equal(t.shownBy, []bus.Process{ui.Process})
}

func (t *loaded) doubt(now time.Time) { t.visibility, t.shownBy, t.doubtedAt = doubted, nil, now }

// review brings the thread's visibility up to date, and gives how soon time alone can change how it is listed, or 0.
func (t *loaded) review(now time.Time) time.Duration {
	t.shownBy = slices.DeleteFunc(t.shownBy, func(p bus.Process) bool { return !proc.Alive(p) })
	switch closed := t.visibility == shown && len(t.shownBy) == 0; {
	case closed && t.alsoShown:
		t.doubt(now)
	case closed:
		t.visibility = unshown
	case (t.visibility == replaced || t.visibility == doubted) && t.activity().InTurn(),
		t.visibility == doubted && now.Sub(t.doubtedAt) >= unloadWithin:
		t.visibility = untied // somebody uses it after all
	}
	if t.visibility == doubted {
		return unloadWithin - now.Sub(t.doubtedAt)
	}
	if t.awaitsMark(now) {
		return attachWithin - now.Sub(t.opened)
	}
	return 0
}

// awaitsMark reports whether the thread is so new that its terminal UI may yet mark it.
func (t *loaded) awaitsMark(now time.Time) bool {
	return now.Sub(t.opened) < attachWithin && t.activity() == bus.SessionIdle && t.marked.Before(t.opened.Add(-attachWithin))
}

// tieAll ties the threads that have been marked since the last look to their terminal UIs, in the
// order of their marks. witnessed is false at the first look at a server, when the marks may be old.
func (v *survey) tieAll(ctx context.Context, server *shared, threads []*loaded, witnessed bool) error {
	marks := map[*loaded]time.Time{}
	for _, t := range threads {
		// A mark from long before the thread was loaded is an earlier terminal's.
		if at := markedAt(v.home, t.ID); !at.Equal(t.marked) && at.After(t.opened.Add(-attachWithin)) {
			marks[t] = at
		}
	}
	if len(marks) == 0 {
		return nil
	}
	running, err := terminalUIs(v.home)
	if err != nil {
		return err
	}
	running = slices.DeleteFunc(running, func(ui terminalUI) bool { return len(ui.threads) > 0 }) // those are off the server
	for _, t := range slices.SortedFunc(maps.Keys(marks), func(a, b *loaded) int { return marks[a].Compare(marks[b]) }) {
		port, err := server.terminalPort(ctx, t.ID)
		if err != nil {
			return err
		}
		t.tie(marks[t], port, running, threads, witnessed)
	}
	return nil
}

// tie finds who marked t at that time. port is that of the MCP server which a terminal UI has given it, or 0.
func (t *loaded) tie(marked time.Time, port int, running []terminalUI, threads []*loaded, witnessed bool) {
	showing := func(ui terminalUI) *loaded {
		if i := slices.IndexFunc(threads, func(other *loaded) bool { return other != t && other.isShownBy(ui) }); i >= 0 {
			return threads[i]
		}
		return nil
	}
	before := t.marked
	t.marked = marked
	candidates := slices.DeleteFunc(slices.Clone(running), func(ui terminalUI) bool { return ui.started.After(t.marked) })
	owner := slices.IndexFunc(running, func(ui terminalUI) bool { return slices.Contains(ui.ports, port) })
	certain := owner >= 0
	switch {
	case certain && t.isShownBy(running[owner]) && running[owner].started.After(before):
		return // it was tied by an earlier terminal's mark, and this is its own
	case certain && t.isShownBy(running[owner]):
		others := slices.DeleteFunc(candidates, t.isShownBy)
		t.alsoShown = len(others) > 0
		doubtOthers(others, showing)
		return
	case certain:
		candidates = running[owner : owner+1]
	case port != 0 && !witnessed:
		candidates = nil // its terminal UI has closed
	default:
		candidates = likeliest(candidates, home.RealPath(t.Cwd), showing)
		// Only when the mark was witnessed can no other candidate have come and gone.
		certain = len(candidates) == 1 && witnessed && candidates[0].cwd == home.RealPath(t.Cwd)
	}
	if !certain && witnessed {
		doubtOthers(candidates, showing)
	}
	t.visibility, t.shownBy, t.alsoShown, t.replaces = shown, nil, false, ""
	for _, ui := range candidates {
		t.shownBy = append(t.shownBy, ui.Process)
		if left := showing(ui); certain && left != nil { // that is /new, /fork or /resume
			t.replace(left)
		}
	}
}

// replace has t take over the address of the thread that its terminal UI has left, unless that is still at work.
func (t *loaded) replace(left *loaded) {
	left.visibility, left.shownBy = unshown, nil
	if left.activity() == bus.SessionIdle {
		left.visibility, t.replaces = replaced, left.ID
	}
}

// likeliest narrows terminal UIs to those in a thread's directory, and then to those that show no thread yet, as far as any is left.
func likeliest(candidates []terminalUI, cwd string, showing func(terminalUI) *loaded) []terminalUI {
	for _, unlikely := range []func(terminalUI) bool{
		func(ui terminalUI) bool { return ui.cwd != cwd },
		func(ui terminalUI) bool { return showing(ui) != nil },
	} {
		if likely := slices.DeleteFunc(slices.Clone(candidates), unlikely); len(likely) > 0 {
			candidates = likely
		}
	}
	return candidates
}

// doubtOthers doubts the idle threads of terminal UIs of which one has opened another, unless one of them had none to leave.
func doubtOthers(candidates []terminalUI, showing func(terminalUI) *loaded) {
	if slices.ContainsFunc(candidates, func(ui terminalUI) bool { return showing(ui) == nil }) {
		return
	}
	for _, ui := range candidates {
		if left := showing(ui); left.activity() == bus.SessionIdle {
			left.doubt(time.Now())
		}
	}
}
