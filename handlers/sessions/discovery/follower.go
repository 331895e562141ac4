package discovery

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/harness"
	"supercode/projections"
)

const (
	// settleAfter is how long a session must have been idle, and its transcript
	// still, before the transcript is taken to be complete.
	settleAfter = 2 * time.Second
	// loseAfter is how long an idle session may keep mail that no interrupt explains. A hold is reported well before.
	loseAfter = 15 * time.Second
	// markEvery is how far the transcript must have grown for a new offset to be worth an event.
	markEvery = 64 << 10
)

// follower keeps the log true to one mailbox's session for as long as that is outside the daemon.
type follower struct {
	*Presence
	id   string
	cued chan struct{}

	// reading is held during a look and during a hand-over.
	reading sync.Mutex
	retired bool
	session bus.Session // the one being followed
	offset  int64       // how far its transcript has been read
	turn    turn
	// stirred is when the transcript last grew, and interrupted when it last showed a turn cut short.
	stirred, interrupted time.Time
	// noticed is when each hand-over that is still owed was first seen, by the clock that stops while the machine sleeps.
	noticed map[handOver]time.Time
	// unsure is true while the session may hold, unseen, mail that the last daemon handed it and never logged.
	unsure bool

	awaited  bus.Process
	stopWait func()
}

func (f *follower) run() {
	for pause := time.Duration(0); ; {
		service.Sleep(f.ctx, f.cued, pause)
		f.reading.Lock()
		f.verifyLocked()
		var err error
		if pause, err = f.look(); err != nil {
			f.warn("a session could not be followed", f.id, err)
			pause = retryAfter
		}
		done := f.ctx.Err() != nil || err == nil && f.session.ID == ""
		retired := done && f.retire()
		f.reading.Unlock()
		if retired {
			return
		}
	}
}

// retire ends the follower, unless it has been cued again.
func (f *follower) retire() bool {
	f.await(bus.Process{})
	_ = f.files.Watch(f.cued) // no path, no error
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.retired = len(f.cued) == 0 || f.ctx.Err() != nil; f.retired {
		delete(f.followers, f.id)
	}
	return f.retired
}

// inherit takes a session over from the last daemon.
func (f *follower) inherit() {
	f.reading.Lock()
	defer f.reading.Unlock()
	if !f.retired {
		// Whatever is due now was due when that daemon stopped, and may have been under way.
		f.unsure, _ = projections.Query(f.Store, func(v *projections.View) (bool, error) {
			b, _ := v.Mailbox(f.id)
			return len(v.Due(b, func(projections.Mail) bool { return false }).Mail) > 0, nil
		})
		_, _ = f.look() // its goroutine repeats a look that fails
		// A thread can outlive its terminal, and is judged once its home has been surveyed.
		if f.session.Door != bus.AppServerDoor {
			f.verifyLocked()
		}
	}
	service.Signal(f.cued)
}

// look logs whatever the transcript and the session's state say of its mail, and gives how soon to look again uncued.
func (f *follower) look() (time.Duration, error) {
	o, err := f.owed()
	if err != nil {
		return 0, err
	}
	b := o.box
	if b.ID != f.id || b.Deleted {
		f.session = bus.Session{} // the session has another mailbox now, with a follower of its own
		return 0, nil
	}
	if f.session.ID == "" {
		f.begin(b.Session)
	}
	if stays := b.Outside() && sameHolder(f.session, b.Session); !stays || f.session.ID != b.Session.ID {
		if err := f.leave(o, stays); err != nil {
			return 0, err
		}
		if s := f.siteOf(f.session); s != nil && f.session.ID != b.Session.ID {
			service.Signal(s.cued) // if the mailbox has only let go of it, it needs another
		}
		if f.session, f.unsure = (bus.Session{}), false; !b.Outside() {
			return 0, nil
		}
		return f.look()
	}
	f.session = b.Session
	if f.await(b.Session.Process); b.Session.Process.PID == 0 {
		service.Signal(f.cued) // it called from a sandbox that hides its process, so nothing will show that it lives
	}
	if o.isEmpty() {
		return 0, f.rest()
	}
	watching := f.files.Watch(f.cued, f.session.Transcript)
	if o, err = f.catchUp(o); err != nil {
		return 0, err
	}
	pause, err := f.settle(o)
	return pause, errors.Join(watching, err)
}

func (f *follower) begin(session bus.Session) {
	f.session, f.offset, f.turn, f.stirred = session, session.Offset, turn{}, time.Now()
}

// sameHolder reports whether what was handed to the session as it was is still on its way in the session as it is.
func sameHolder(was, is bus.Session) bool {
	if was.Door == bus.AppServerDoor && is.Door == bus.AppServerDoor {
		return was.ID == is.ID // a thread lives in the server, whichever terminal shows it
	}
	return was.Process == is.Process
}

// rest passes over the transcript, in which nothing of ours can be.
func (f *follower) rest() error {
	f.offset, f.turn, f.unsure = harness.TranscriptEnd(f.session.Transcript), turn{}, false
	if f.offset == 0 || f.offset >= f.session.Offset && f.offset < f.session.Offset+markEvery {
		return f.files.Watch(f.cued)
	}
	err := record(f.Presence, bus.RecordOffset, bus.Place{Mailbox: f.id, SessionID: f.session.ID, Offset: f.offset})
	return errors.Join(err, f.files.Watch(f.cued))
}

// leave reads the rest of a transcript that will grow no more. Unless the same
// process goes on, as after /clear, mail that it lacks can no longer arrive.
func (f *follower) leave(o owing, stays bool) (err error) {
	if o.isEmpty() {
		return nil
	}
	if o, err = f.catchUp(o); err != nil {
		return err
	}
	if err := f.endAsks(o, bus.Turn{Status: bus.TurnInterrupted, Error: "the session ended during the turn that took it"}); err != nil || stays {
		return err
	}
	return f.giveBack(o.handed, "the session ended before it took the message", false)
}

// settle draws the conclusions that need a session to have been idle for a while, or gives when it will have been.
func (f *follower) settle(o owing) (time.Duration, error) {
	f.notice(o.handed)
	if f.session.State != bus.SessionIdle || len(o.handed)+len(o.asks) == 0 && !f.unsure {
		return 0, nil
	}
	calm := min(time.Since(f.session.Since), time.Since(f.stirred))
	if calm < settleAfter {
		return settleAfter - calm, nil
	}
	f.unsure = false
	if err := f.endAsks(o, f.turn.unmarkedEnd()); err != nil {
		return 0, err
	}
	var discarded, dropped []projections.Mail
	var pause time.Duration
	for _, m := range o.handed {
		switch wait := loseAfter - min(calm, time.Since(f.noticed[handOverOf(m)])); {
		case f.interrupted.After(m.Last().At):
			discarded = append(discarded, m)
		case wait <= 0:
			dropped = append(dropped, m)
		case pause == 0 || wait < pause:
			pause = wait
		}
	}
	return pause, errors.Join(
		f.giveBack(discarded, "an interrupt discarded it", false),
		f.giveBack(dropped, "the session accepted it, but never showed it to its model", true),
	)
}

// handOver is one attempt at one message.
type handOver struct {
	id string
	at int64
}

func handOverOf(m projections.Mail) handOver { return handOver{m.ID, m.Last().At.UnixNano()} }

func (f *follower) notice(handed []projections.Mail) {
	earlier := f.noticed
	f.noticed = make(map[handOver]time.Time, len(handed))
	for _, m := range handed {
		f.noticed[handOverOf(m)] = cmp.Or(earlier[handOverOf(m)], time.Now())
	}
}

func (f *follower) giveBack(mail []projections.Mail, reason string, fault bool) error {
	var receipts []bus.Receipt
	for _, m := range mail {
		f.noteTried(m.ID)
		receipts = append(receipts, bus.Receipt{ID: m.ID, State: bus.Waiting, Door: m.Last().Door, Reason: reason, Fault: fault})
	}
	if len(receipts) == 0 {
		return nil
	}
	return record(f.Presence, bus.RecordReceipts, receipts)
}
