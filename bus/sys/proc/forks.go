package proc

import (
	"sync"
	"time"

	"supercode/bus"
)

// This file is how a tree is kept on macOS, which gives orphans to launchd and has no call that lists a
// process's descendants. It is built everywhere, so that Linux can test it.

// forkSource tells of forks.
type forkSource interface {
	// watch adds a process to those of whose forks it tells.
	watch(pid int) error
	// next waits for a fork, unless there has been one since the last call.
	next() error
}

const (
	// A look reads the whole process table. So many may come at once, and after those one in each lookEvery.
	looksAtOnce = 20
	lookEvery   = 100 * time.Millisecond
)

// followForks notes each descendant when its parent forks, until the source fails. One that is
// noted late, as in a build, is still found by its parent or its session, unless it has left both by then.
func followForks(members func() []bus.Process, forks forkSource) {
	var watched map[bus.Process]bool
	var paidUntil time.Time
	for {
		// A new member may have forked before it was watched, so look until none is new.
		for grown := true; grown; {
			if now := time.Now(); paidUntil.Before(now) {
				paidUntil = now
			}
			time.Sleep(time.Until(paidUntil) - looksAtOnce*lookEvery)
			paidUntil = paidUntil.Add(lookEvery)

			grown = false
			found := map[bus.Process]bool{}
			for _, p := range members() {
				found[p] = true
				if !watched[p] && forks.watch(p.PID) == nil {
					grown = true
				}
			}
			watched = found
		}
		if forks.next() != nil {
			return
		}
	}
}

// sessionCache spares a system call for each process at each look. A process that begins a session changes its group too.
type sessionCache struct {
	mu    sync.Mutex
	known map[groupMember]int
}

type groupMember struct {
	bus.Process
	group int
}

// sessions gives the session of each process, and forgets all others.
func (c *sessionCache) sessions(processes []groupMember, getsid func(pid int) (int, error)) map[groupMember]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := make(map[groupMember]int, len(processes))
	for _, p := range processes {
		session, found := c.known[p]
		// A group's leader can have joined another group, and then begun a session under its old group's id.
		if !found || p.group == p.PID && session != p.PID {
			session, _ = getsid(p.PID) // one that has ended is in none
		}
		known[p] = session
	}
	c.known = known
	return known
}
