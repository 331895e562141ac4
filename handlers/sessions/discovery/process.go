package discovery

import (
	"context"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/sys/proc"
)

// verify records the session's end if its process has ended.
func (f *follower) verify() {
	f.reading.Lock()
	defer f.reading.Unlock()
	f.verifyLocked()
}

func (f *follower) verifyLocked() {
	dead := f.session
	if dead.ID == "" || proc.Alive(dead.Process) {
		return
	}
	// The session may go on in another process, which only its home can tell.
	f.presence.refresh(dead)
	err := f.presence.depart(dead.Harness, dead.ID, func(now bus.Session) bool { return now.Process == dead.Process })
	if err != nil {
		f.presence.warn("a session's end was not recorded", f.id, err)
		time.AfterFunc(retryAfter, func() { service.Signal(f.cued) })
	}
}

// await cues the follower when a process ends, in place of the one that it waited for so far.
func (f *follower) await(process bus.Process) {
	if process == f.awaited && f.stopWait != nil {
		return
	}
	if f.stopWait != nil {
		f.stopWait()
	}
	ctx, cancel := context.WithCancel(f.presence.ctx)
	var waiting sync.WaitGroup
	f.awaited, f.stopWait = process, func() {
		cancel()
		waiting.Wait()
	}
	if process.PID == 0 {
		return
	}
	waiting.Go(func() {
		if err := proc.Wait(ctx, process); err == nil {
			service.Signal(f.cued)
		} else if ctx.Err() == nil {
			f.presence.warn("a session's process cannot be watched", f.id, err)
		}
	})
}
