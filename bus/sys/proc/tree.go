package proc

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"supercode/bus"
)

const (
	// grace is the time between SIGTERM and SIGKILL, in which a harness flushes its transcript.
	grace = 2 * time.Second
	// patience bounds the wait for a process that SIGKILL does not end, such as another user's.
	patience = 5 * time.Second
)

// End ends a process that Launch started, or its guardian, with everything
// under it, and waits. It leaves any other process alone, so a record from
// long ago, even from before a reboot, is safe to pass.
func End(p bus.Process) {
	roots := wards(p)
	if Alive(p) && launched(p) {
		roots = append(roots, p)
	}
	if len(roots) > 0 {
		newTree(roots...).end()
	}
}

// tree is a process and its descendants. It remembers those that it has seen,
// so they stay in it after their parents have gone.
type tree struct {
	mu       sync.Mutex
	known    map[bus.Process]bool
	sessions map[int]bool // those that a member began; only its descendants can be in one
}

func newTree(roots ...bus.Process) *tree {
	t := &tree{known: map[bus.Process]bool{}}
	for _, root := range roots {
		t.known[root] = true
	}
	return t
}

// members gives those that run now, this process excepted.
func (t *tree) members() []bus.Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	var next []status
	below := map[int][]status{} // by parent, and by session leader
	sessions := map[int]bool{}
	for _, s := range table() {
		below[s.parent] = append(below[s.parent], s)
		below[s.session] = append(below[s.session], s)
		if t.known[s.Process] || t.sessions[s.session] {
			next = append(next, s)
		}
	}
	var running []bus.Process
	known := map[bus.Process]bool{}
	for i := 0; i < len(next); i++ {
		s := next[i]
		if known[s.Process] {
			continue
		}
		known[s.Process] = true
		if s.session == s.PID || t.sessions[s.session] {
			sessions[s.session] = true
		}
		if !s.zombie && s.PID != os.Getpid() {
			running = append(running, s.Process)
		}
		next = append(next, below[s.PID]...)
	}
	t.known, t.sessions = known, sessions
	return running
}

// end asks every member to stop, then kills those that remain and whatever they start meanwhile.
func (t *tree) end() {
	if t.signal(time.Now().Add(grace), syscall.SIGTERM, syscall.SIGCONT) {
		t.kill(time.Now().Add(patience))
	}
}

func (t *tree) kill(deadline time.Time) {
	for found := true; found && time.Now().Before(deadline); {
		found = t.signal(deadline, syscall.SIGKILL)
	}
}

// signal signals the members, waits for them until the deadline, and reports whether there were any.
func (t *tree) signal(deadline time.Time, signals ...syscall.Signal) bool {
	members := t.members()
	for _, p := range members {
		Signal(p, signals...)
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	for _, p := range members {
		_ = Wait(ctx, p) // whoever remains is found again
	}
	return len(members) > 0
}

// Signal signals p, if it still runs.
func Signal(p bus.Process, signals ...syscall.Signal) {
	if p.PID <= 0 {
		return
	}
	// On Linux the handle pins the process, so the id cannot change hands after the check.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	if Alive(p) {
		for _, signal := range signals {
			_ = handle.Signal(signal)
		}
	}
	_ = handle.Release()
}
