package hosted

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"supercode/handlers/delivery"
	"supercode/handlers/sessions"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/keeper"
	"supercode/handlers/sessions/launch"
	"supercode/projections"
)

// startLimit bounds a start. Like every timer, it stands still while the machine sleeps.
const startLimit = 90 * time.Second

// Start implements sessions.Host.
func (h *Host) Start(ctx context.Context, mailbox string, wanted func() bool) error {
	r := h.runtime(mailbox)
	// The mailer stops before the host does, and need not sit out a slow start.
	defer context.AfterFunc(ctx, r.cancelStart)()
	return r.do(ctx, func() error {
		// A terminal that has the session gives a cue when it lets go, and start reports any other failure.
		if wanted() && bus.CodeOf(r.start()) == bus.Busy {
			r.report(bus.Observation{Kind: bus.SawEnd, Ending: bus.EndAbandoned, Reason: "it was cut short by a restart"})
		}
		return nil
	})
}

// start starts or resumes the harness, unless it runs.
func (r *runtime) start() error {
	if r.state != stopped {
		return nil
	}
	b, err := r.mailbox()
	if err != nil {
		return err
	}
	switch {
	case b.Deleted:
		return errDeleted(b)
	case r.lease != nil && !r.lease.Shared:
		return errOpen(b, r.lease.Process)
	case b.Session.State.Live():
		return errOpen(b, b.Session.Process)
	}
	ctx, cancel := context.WithTimeout(r.ctx, startLimit)
	defer cancel()
	r.abortStart.Store(&cancel)
	r.enter(starting)
	if err = r.connect(ctx, b); err == nil {
		r.enter(idle)
		r.register(bus.SessionIdle)
		return nil
	}
	aborted := errors.Is(ctx.Err(), context.Canceled) || errors.Is(err, keeper.ErrDetached)
	if aborted {
		err = errors.New("it was stopped before it was ready")
	} else if ctx.Err() != nil {
		err = fmt.Errorf("it was not ready within %s: %w", startLimit, err)
	}
	err = bus.Errorf(bus.Failed, "%s could not start: %v", b.Name(), err)
	if conn := r.conn; conn != nil {
		r.hangUp()
		conn.Release()
	}
	r.enter(stopped)
	if !aborted {
		slog.Warn("a runtime did not start", "agent", r.id, "error", err)
		r.recordStopped(err.Error(), false)
		r.report(bus.Observation{Kind: bus.SawFailed, Reason: err.Error()})
	}
	return err
}

// connect starts the harness, and reports what its conversation holds.
func (r *runtime) connect(ctx context.Context, b projections.Mailbox) error {
	h, err := r.FindHarness(b.Agent.Harness)
	if err != nil {
		return err
	}
	spec, err := r.Base.Spec(*b.Agent, b.Session)
	if err != nil {
		return err
	}
	if info, err := os.Stat(spec.Agent.Cwd); err != nil || !info.IsDir() {
		return fmt.Errorf("its directory %s has gone; restore it, or give it another with `supercode agent update NAME --cwd DIR`", spec.Agent.Cwd)
	}
	conn, err := r.launch(ctx, b, spec)
	if err != nil {
		return err
	}
	r.adopt(conn, h, spec)
	session := conn.Session()
	fresh := session.ID != b.Session.ID || session.Transcript != "" && harness.TranscriptEnd(session.Transcript) == 0
	if err := r.search(ctx, conn, bus.Search{Fresh: fresh, Stateless: !conn.Capabilities().Resume, Away: r.sinceLife()}); err != nil {
		return fmt.Errorf("its transcript cannot be read: %w", err)
	}
	return nil
}

// adopt makes conn the runtime's.
func (r *runtime) adopt(conn *keeper.Conn, h harness.Harness, spec harness.Spec) {
	r.conn, r.route = conn, routeOf(h.Info())
	r.capabilities.Store(new(conn.Capabilities()))
	r.observer = sessions.Observer{ResultBytes: h.Info().ToolResultBytes, Fetching: func() bool {
		now, _ := r.mailbox()
		return delivery.Fetching(now)
	}}
	if _, keepsRecords := h.(harness.SessionFinder); keepsRecords {
		r.launched = spec.Env
	}
	r.kept.Store(conn)
	r.output.keeper, r.logged, r.backlog = conn.Keeper(), 0, 0
}

// resume is the owner's start, which also ends any wait. A harness reads a new login only when it starts.
func (r *runtime) resume() error {
	if b, _ := r.mailbox(); b.Delivery.Pause.Kind == bus.LoggedOut && r.state == idle {
		r.end(bus.EndSuspended, "it is started again for its new login")
	}
	r.report(bus.Observation{Kind: bus.SawOwner})
	return r.start()
}

// register records the live session as it is now.
func (r *runtime) register(state bus.Activity) {
	session := r.conn.Session()
	session.Door, session.State, session.Steers = bus.RuntimeDoor, state, r.conn.Capabilities().Steer
	record(r, bus.RecordSession, bus.Sighting{Mailbox: r.id, Session: session})
	// A session's transcript appears with its first input, which is yet to come.
	if err := launch.Record(r.life.recording, r.Client, session, r.launched); err != nil {
		slog.Warn("a launch was not recorded", "agent", r.id, "error", err)
	}
}
