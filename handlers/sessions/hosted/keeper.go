package hosted

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/keeper"
	"supercode/projections"
)

// All that a runtime knows of a turn follows from its keeper's events, ids included. It acknowledges them only between turns,
// where it knows nothing. So the next daemon comes to know the same by taking them in again, and nothing is doubled:
// the log has the cursor of the last event that changed it, and stream TURNS that of its last output.

// acknowledgeAfter is how long stream TURNS is given to write a turn's output, before the keeper lets go of its events.
const acknowledgeAfter = 2 * time.Second

// launch starts the harness under a keeper, in a way that its terminal UI can join if one is open.
func (r *runtime) launch(ctx context.Context, b projections.Mailbox, spec harness.Spec) (*keeper.Conn, error) {
	r.MendPrograms()
	order := keeper.Order{Spec: spec, Shared: r.lease != nil, After: max(b.Delivery.Kept, r.Turns.Cursor(r.id))}
	return keeper.Start(ctx, r.Home, r.Terms, order)
}

// claim takes over the harness that an earlier daemon left running, and reports whether it has, or has left that to the next.
func (r *runtime) claim(b projections.Mailbox) bool {
	process, _ := keeper.Process(r.Home, r.id)
	h, err := r.FindHarness(b.Harness())
	if err != nil || r.Restored || !b.Running() || b.Session.Guardian != process {
		return false
	}
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	conn, err := keeper.Claim(ctx, r.Home, r.id, r.Terms)
	if errors.Is(err, keeper.ErrDetached) {
		return true
	}
	if err != nil {
		slog.Warn("a harness has not outlasted the daemon", "agent", r.id, "error", err)
		return false
	}
	spec, _ := r.Base.Spec(*b.Agent, b.Session) // without its environment, only its launch record is not kept up
	r.enter(starting)
	r.adopt(conn, h, spec)
	r.enter(idle)

	after, last := conn.Backlog()
	r.Turns.Replay(r.id, after)
	r.logged, r.backlog, r.active = b.Delivery.Kept, last, time.Now()
	r.silent = !b.Delivery.Stall.Since.IsZero()
	if last > after && !r.receiveUntil(func(event harness.Event) bool { return event.Cursor >= last }) {
		return true
	}
	r.syncApprovals()
	r.declineDoubts()
	return true
}

// receiveUntil takes in events up to one that the keeper is known to have. It reports whether the runtime is still there then.
func (r *runtime) receiveUntil(last func(harness.Event) bool) bool {
	for r.conn != nil && !r.life.leaving.Load() {
		select {
		case event, open := <-r.conn.Events():
			if r.receive(event, open); open && last(event) {
				return !r.life.leaving.Load()
			}
		case <-time.After(callLimit):
			r.end(bus.EndSuspended, "its keeper stopped answering")
		}
	}
	return false
}

// declineDoubts settles the attempts that the last daemon was making. The keeper has told of each that reached the harness.
func (r *runtime) declineDoubts() {
	b, _ := r.mailbox()
	for _, attempt := range b.Delivery.Attempts {
		if attempt.State == bus.AttemptInDoubt && attempt.Door == bus.RuntimeDoor {
			r.report(bus.Observation{Kind: bus.SawDeclined, Attempt: attempt.ID, Wait: time.Millisecond})
		}
	}
}

// syncApprovals makes the log's approvals those that wait now. The backlog's were not logged one by one, as some had been.
func (r *runtime) syncApprovals() {
	logged, _ := projections.Look(r.Store, func(v *projections.View) []bus.Approval {
		b, _ := v.Mailbox(r.id)
		return v.ApprovalsOf(b)
	})
	for _, approval := range logged {
		if _, waits := r.approvals[approval.ID]; !waits {
			record(r, bus.RecordApproval, bus.ApprovalReport{Approval: approval, Closed: true})
		}
	}
	for id, open := range r.approvals {
		if !slices.ContainsFunc(logged, func(approval bus.Approval) bool { return approval.ID == id }) {
			record(r, bus.RecordApproval, bus.ApprovalReport{Approval: open.Approval})
		}
	}
}

// inBacklog reports whether the event in hand is from before the claim.
func (r *runtime) inBacklog() bool { return r.output.cursor != 0 && r.output.cursor <= r.backlog }

// acknowledge lets the keeper forget the events up to a turn's end, unless something from before it is still open.
func (r *runtime) acknowledge(cursor int64) {
	if conn := r.conn; r.state == idle && len(r.approvals) == 0 {
		time.AfterFunc(acknowledgeAfter, func() { conn.Acknowledge(cursor) })
	}
}

// renew replaces an idle runtime whose keeper is of another release, unless that would cut something off.
func (r *runtime) renew() {
	if r.state != idle || r.conn.Version() == bus.Version || r.lease != nil || len(r.approvals) > 0 || !r.conn.Capabilities().Resume {
		return
	}
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	if b, err := r.mailbox(); err != nil || len(b.Delivery.Work) > 0 || r.conn.Background(ctx) {
		return
	}
	if r.drain(); r.state == idle && !r.life.leaving.Load() {
		r.end(bus.EndSuspended, "it is started again under supercode "+bus.Version)
		_ = r.start() // which reports its failure
	}
}
