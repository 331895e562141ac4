package hosted

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/launch"
	"supercode/projections"
)

// startLimit bounds a start. Like every timer, it stands still while the machine sleeps.
const startLimit = 90 * time.Second

// start starts or resumes the harness, unless it runs.
func (r *runtime) start() error {
	if r.conn != nil {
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
	if err = r.connect(ctx, b); err == nil {
		err = r.reconcile(ctx, b)
	}
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it was not ready within %s: %w", startLimit, err)
	} else if ctx.Err() != nil {
		err = errors.New("it was stopped before it was ready")
	}
	err = bus.Errorf(bus.Failed, "%s could not start: %v", b.Name(), err)
	if r.ctx.Err() != nil {
		return err
	}
	slog.Warn("a runtime did not start", "agent", r.id, "error", err)
	r.stop(err.Error())
	r.recordStopped(err.Error())
	if b, _ = r.mailbox(); b.Turn != nil {
		r.abandon(*b.Turn, "it was cut short, and "+err.Error())
	}
	return err
}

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
		return fmt.Errorf("its directory %s has gone; restore it, or delete the agent and create it anew", spec.Agent.Cwd)
	}
	if r.conn, err = r.launch(ctx, h, spec); err != nil {
		r.conn = nil
		return err
	}
	r.route = routeOf(h.Info())
	r.capabilities.Store(new(r.conn.Capabilities()))
	if _, keepsRecords := h.(harness.SessionFinder); keepsRecords {
		r.launched = spec.Env
	}
	r.register(bus.SessionIdle)
	if r.conn.Session().Promptless && !b.Promptless() {
		// Now that this is known, the writer has held some of its mail.
		r.revise()
	}
	return nil
}

// register records the live session as it is now.
func (r *runtime) register(state bus.Activity) {
	session := r.conn.Session()
	session.Door, session.State, session.Steers = bus.RuntimeDoor, state, r.conn.Capabilities().Steer
	record(r.Host, bus.RecordSession, bus.Sighting{Mailbox: r.id, Session: session})
	// A session's transcript appears with its first input, which is yet to come.
	if err := launch.Record(r.recording, r.Client, session, r.launched); err != nil {
		slog.Warn("a launch was not recorded", "agent", r.id, "error", err)
	}
}

// scratch is an agent's private directory.
func (h *Host) scratch(mailbox string) string { return harness.Scratch(h.Home, mailbox) }

// launch starts the harness, in a way that its terminal UI can join if one is open.
func (r *runtime) launch(ctx context.Context, h harness.Harness, spec harness.Spec) (harness.Conn, error) {
	if sharer, ok := h.(harness.SharedStarter); ok && r.lease != nil {
		return sharer.Share(ctx, spec)
	}
	return h.Start(ctx, spec)
}
