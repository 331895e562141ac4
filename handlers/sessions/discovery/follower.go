package discovery

import (
	"errors"
	"slices"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/handlers/sessions"
	"supercode/projections"
)

// follower reports what one mailbox's session does, for as long as that is outside the daemon.
type follower struct {
	presence *Presence
	id       string
	cued     chan struct{}

	// reading is held during a look and during a hand-over.
	reading sync.Mutex
	retired bool
	session bus.Session // the one being followed
	offset  int64       // how far its transcript has been read
	// grew is when the transcript last did, and silent is true once the machine has been told of that.
	grew   time.Time
	silent bool
	// frozen is true while its process does not respond, as when it is suspended.
	frozen   bool
	observer sessions.Observer

	awaited  bus.Process
	stopWait func()
}

func (f *follower) run() {
	p := f.presence
	for pause := time.Duration(0); ; {
		service.Sleep(p.ctx, f.cued, pause)
		f.reading.Lock()
		f.verifyLocked()
		var err error
		if pause, err = f.look(); err != nil {
			p.warn("a session could not be followed", f.id, err)
			pause = retryAfter
		}
		done := p.ctx.Err() != nil || err == nil && f.session.ID == ""
		retired := done && f.retire()
		f.reading.Unlock()
		if retired {
			return
		}
	}
}

// retire ends the follower, unless it has been cued again.
func (f *follower) retire() bool {
	p := f.presence
	f.await(bus.Process{})
	_ = p.files.Watch(f.cued) // no path, no error
	p.mu.Lock()
	defer p.mu.Unlock()
	f.retired = len(f.cued) == 0 || p.ctx.Err() != nil
	if f.retired {
		delete(p.followers, f.id)
	}
	return f.retired
}

// inherit takes a session over from the last daemon.
func (f *follower) inherit() {
	f.reading.Lock()
	defer f.reading.Unlock()
	if !f.retired {
		_, _ = f.look() // its goroutine repeats a look that fails
		// A thread can outlive its terminal, and is judged once its home has been surveyed.
		if f.session.Door != bus.AppServerDoor {
			f.verifyLocked()
		}
	}
	service.Signal(f.cued)
}

// isAwaited reports whether the machine waits for word of a mailbox's terminal. An attempt that is yet to be made is in no transcript.
func isAwaited(v *projections.View, b projections.Mailbox) bool {
	b.Delivery.Attempts = slices.DeleteFunc(slices.Clone(b.Delivery.Attempts), func(a bus.Attempt) bool { return a.State == bus.AttemptBegun })
	return b.Followed() || v.Count(projections.Asked(b.ID)) > 0
}

// hasDoor reports whether a session is, or was last, a terminal that mail can enter.
func hasDoor(session bus.Session) bool {
	return session.ID != "" && session.Door != bus.RuntimeDoor && session.Door != bus.InboxDoor
}

func (f *follower) mailbox() (b projections.Mailbox, awaited bool, err error) {
	b, err = projections.Look(f.presence.Store, func(v *projections.View) projections.Mailbox {
		b, _ := v.Mailbox(f.id)
		awaited = isAwaited(v, b)
		return b
	})
	return b, awaited, err
}

// look reports whatever the transcript and the session's state say, and gives how soon to look again uncued.
func (f *follower) look() (time.Duration, error) {
	b, awaited, err := f.mailbox()
	if err != nil {
		return 0, err
	}
	if b.ID != f.id || b.Deleted {
		f.session = bus.Session{} // the session has another mailbox now, with a follower of its own
		return 0, nil
	}
	if f.session.ID == "" {
		f.begin(b.Session)
	}
	if stays := b.Outside() && sameHolder(f.session, b.Session); !stays || f.session.ID != b.Session.ID {
		if err := f.leave(b, awaited, stays); err != nil || !b.Outside() {
			return 0, err
		}
		return f.look()
	}
	f.session = b.Session
	if f.await(b.Session.Process); b.Session.Process.PID == 0 {
		service.Signal(f.cued) // it called from a sandbox that hides its process, so nothing will show that it lives
	}
	if !awaited || !hasDoor(f.session) {
		return 0, f.skipToEnd()
	}
	watching := f.presence.files.Watch(f.cued, f.session.Transcript)
	if err := f.catchUp(); err != nil {
		return 0, err
	}
	pause, err := f.watchSilence()
	return pause, errors.Join(watching, err)
}

func (f *follower) begin(session bus.Session) {
	f.session, f.offset, f.grew = session, session.Offset, time.Now()
	f.observer = sessions.Observer{Fetching: func() bool {
		b, _ := f.presence.Store.Mailbox(f.id)
		return delivery.Fetching(b)
	}}
	if h, err := f.presence.FindHarness(session.Harness); err == nil {
		f.observer.ResultBytes = h.Info().ToolResultBytes
	}
}

// sameHolder reports whether what was handed to the session as it was is still on its way in the session as it is.
func sameHolder(was, is bus.Session) bool {
	if was.Door == bus.AppServerDoor && is.Door == bus.AppServerDoor {
		return was.ID == is.ID // a thread lives in the server, whichever terminal shows it
	}
	return was.Process == is.Process
}

// leave reads the rest of a transcript that will grow no more, and reports its end. stays is true if the process goes on, as after /clear.
func (f *follower) leave(b projections.Mailbox, awaited, stays bool) error {
	if awaited && hasDoor(f.session) {
		end := bus.Observation{Kind: bus.SawEnd, Ending: bus.EndClosed}
		if stays {
			end.Ending = bus.EndCleared
		}
		if err := f.catchUp(); err != nil {
			return err
		}
		if err := f.report(end); err != nil {
			return err
		}
	}
	if home := f.presence.watcherOf(f.session); home != nil && f.session.ID != b.Session.ID {
		service.Signal(home.cued) // if the mailbox has only let go of it, it needs another
	}
	f.session = bus.Session{}
	return nil
}

func (f *follower) report(seen ...bus.Observation) error {
	return sessions.Report(f.presence.ctx, f.presence.Client, f.id, seen...)
}

// markEvery is how far the transcript must have grown for a new offset to be worth an event.
const markEvery = 64 << 10

// skipToEnd skips the transcript so far: the machine waits for nothing, so it holds nothing of ours.
func (f *follower) skipToEnd() error {
	p := f.presence
	f.offset = harness.TranscriptEnd(f.session.Transcript)
	f.observer = sessions.Observer{ResultBytes: f.observer.ResultBytes, Fetching: f.observer.Fetching}
	if f.offset == 0 || f.offset >= f.session.Offset && f.offset < f.session.Offset+markEvery {
		return p.files.Watch(f.cued)
	}
	err := record(p, bus.RecordOffset, bus.Place{Mailbox: f.id, SessionID: f.session.ID, Offset: f.offset})
	return errors.Join(err, p.files.Watch(f.cued))
}
