package hosted

import (
	"context"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/launch"
	"supercode/projections"
)

func errOpen(b projections.Mailbox, process bus.Process) error {
	return bus.Errorf(bus.Busy, "the session of %s is open in a terminal (pid %d), and a session has one writer; close it there first", b.Name(), process.PID)
}

// vacant refuses a session that a terminal has.
func (r *runtime) vacant(b projections.Mailbox) error {
	if r.lease != nil {
		return errOpen(b, r.lease.Process)
	}
	if b.Outside() {
		return errOpen(b, b.Session.Process)
	}
	return nil
}

func (h *Host) serveOpen(ctx context.Context, _ bus.Caller, q bus.Opening) (bus.Opened, error) {
	r, err := h.hosted(q.Name)
	if err != nil {
		return bus.Opened{}, err
	}
	if !proc.Alive(q.Process) {
		return bus.Opened{}, bus.Errorf(bus.Invalid, "the daemon cannot see process %d; run this outside any container or sandbox", q.Process.PID)
	}
	return within(ctx, r, func() (bus.Opened, error) { return r.open(q.Process) })
}

func (r *runtime) open(process bus.Process) (opened bus.Opened, err error) {
	b, err := r.mailbox()
	if err != nil {
		return opened, err
	}
	h, err := r.FindHarness(b.Harness())
	if err != nil {
		return opened, err
	}
	opener, opens := h.(harness.Opener)
	_, shares := h.(harness.SharedStarter)
	if !opens && !shares {
		return opened, bus.Errorf(bus.Unsupported, "the terminal UI of %s cannot be opened on an agent; use `supercode attach`", b.Harness())
	}
	if err := r.release(b); err != nil {
		return opened, err
	}
	spec, err := r.Base.Spec(*b.Agent, b.Session)
	if err != nil {
		return opened, err
	}
	l := &lease{Process: process, Since: time.Now(), Shared: shares, Seq: r.Turns.Last(r.id)}
	opened.Agent = *b.Agent
	if shares {
		opened.Argv, err = r.share(l)
	} else {
		opened.Argv, err = r.lend(l, opener, spec)
	}
	b, _ = r.mailbox()
	opened.SessionID = b.Session.ID
	return opened, err
}

// release ends the runtime, if that costs no work.
func (r *runtime) release(b projections.Mailbox) error {
	if err := r.vacant(b); err != nil {
		return err
	}
	if lack := r.lacks(*b.Agent); lack != nil {
		return bus.Errorf(bus.Failed, "%s cannot be opened: %v", b.Name(), lack)
	}
	if r.state == idle && b.Delivery.Pause.Kind == "" && r.isNeeded() {
		return bus.Errorf(bus.Busy, "%s has a task, a timer or a command running in the background; wait for it, or end it with `supercode agent stop`", b.Name())
	}
	if r.drain(); r.inTurn() {
		return delivery.ErrInTurn(b)
	}
	r.halt("it was opened in a terminal")
	return nil
}

// share starts a runtime that the terminal UI can join.
func (r *runtime) share(l *lease) ([]string, error) {
	if err := r.hold(l); err != nil {
		return nil, err
	}
	if err := r.start(); err != nil {
		return nil, err
	}
	if r.conn == nil {
		return nil, bus.Errorf(bus.Failed, "the harness ended as it started; see `supercode daemon logs`")
	}
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	return r.conn.Terminal(ctx)
}

// lend gives the session to a terminal UI that will write it. Presence finds its door once it has started.
func (r *runtime) lend(l *lease, opener harness.Opener, spec harness.Spec) ([]string, error) {
	argv, session, err := opener.Terminal(spec)
	if err != nil {
		return nil, err
	}
	l.Places = []place{{Transcript: session.Transcript, Offset: harness.TranscriptEnd(session.Transcript)}}
	if err := r.hold(l); err != nil {
		return nil, err
	}
	session.Process, session.State, session.Door = l.Process, bus.SessionIdle, bus.InboxDoor
	session.Reason = "its terminal UI is starting, or waits at a dialog"
	record(r, bus.RecordSession, bus.Sighting{Mailbox: r.id, Session: session})
	return argv, launch.Record(r.life.recording, r.Client, session, spec.Env)
}
