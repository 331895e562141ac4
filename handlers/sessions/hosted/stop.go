package hosted

import (
	"log/slog"
	"slices"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/projections"
)

// stop ends the harness because somebody wants it ended. A running turn is interrupted.
func (r *runtime) stop(why string) {
	for _, in := range r.waiting {
		r.refuse(in, why)
	}
	r.waiting = nil
	if r.conn == nil {
		return
	}
	r.hangUp()
	r.settle(why, false)
	r.endOpenTurn(bus.Turn{Status: bus.TurnInterrupted, Error: "the turn that took it was ended: " + why})
	r.emit(bus.Output{Kind: bus.RuntimeEnded, Text: why})
}

// halt is the owner's stop. The mail that waits already must not undo it.
func (r *runtime) halt() error {
	r.stop("the owner stopped it")
	defer r.revise()
	session, err := projections.Query(r.Store, func(v *projections.View) (bus.Session, error) {
		b, _ := v.Mailbox(r.id)
		if b.Session.State.Live() || v.Count(projections.Unread(r.id)) == 0 {
			return bus.Session{}, nil
		}
		b.Session.Harness, b.Session.State, b.Session.Halted = b.Harness(), bus.SessionStopped, v.Position()
		return b.Session, nil
	})
	if session.Halted != 0 {
		record(r.Host, bus.RecordSession, bus.Sighting{Mailbox: r.id, Session: session})
	}
	return err
}

// suspend ends the harness with the daemon. A running turn stays open in the log, for the next daemon to resume.
func (r *runtime) suspend() {
	const why = "the daemon stopped"
	for _, in := range r.waiting {
		r.refuse(in, why)
	}
	if r.conn == nil {
		return
	}
	if r.busy() {
		r.showEnd()
	}
	r.hangUp()
	r.settle(why, false)
	r.emit(bus.Output{Kind: bus.RuntimeEnded, Text: why})
}

// died takes in a harness's own end.
func (r *runtime) died() {
	why := "the harness exited"
	if err := r.conn.Err(); err != nil {
		why = err.Error()
	}
	r.crash(why)
}

// crash ends a harness that has failed. A running turn fails with it.
func (r *runtime) crash(why string) {
	slog.Warn("a harness failed", "agent", r.id, "error", why)
	r.hangUp()
	r.settle(why, true)
	r.endOpenTurn(bus.Turn{Status: bus.TurnFailed, Error: why})
	r.emit(bus.Output{Kind: bus.RuntimeEnded, Text: why})
}

// hangUp closes the connection, and takes in what it had yet to say.
func (r *runtime) hangUp() {
	r.closing = true
	if err := r.conn.Close(); err != nil {
		slog.Debug("a harness did not end cleanly", "agent", r.id, "error", err)
	}
	for event := range r.conn.Events() {
		r.observe(event)
	}
	r.conn, r.closing = nil, false
}

// settle records that the process has ended, and gives back the mail that it may not have kept.
// The next start looks in the transcript, so nothing given back is handed over twice.
func (r *runtime) settle(why string, crashed bool) {
	r.closeApprovals()
	r.recordStopped(why)
	var doubtful []string
	if crashed && r.turn != nil {
		doubtful = slices.Clone(r.turn.unproven)
	}
	if r.turn != nil {
		r.submitted, r.turn.dropped = append(r.turn.dropped, r.submitted...), nil
	}
	for _, in := range r.submitted {
		doubtful = append(doubtful, in.mail...)
		r.refuse(in, why)
	}
	r.submitted = nil
	r.giveBack(doubtful, why, crashed)
}

func (r *runtime) recordStopped(why string) {
	b, err := r.mailbox()
	if err != nil || b.Session.State.Live() && !b.Running() {
		return
	}
	session := b.Session
	session.Harness, session.State, session.Reason = b.Harness(), bus.SessionStopped, bus.Clip(why, 4<<10)
	session.Process, session.Guardian = bus.Process{}, bus.Process{}
	record(r.Host, bus.RecordSession, bus.Sighting{Mailbox: r.id, Session: session})
}

// endOpenTurn ends the turn that was running, or was about to be resumed, when its process ended.
func (r *runtime) endOpenTurn(end bus.Turn) {
	if r.turn == nil && r.resuming != nil {
		r.turn, r.resuming = &turn{Turn: *r.resuming}, nil
	}
	if r.turn != nil {
		r.endTurn(end)
	}
}

// refuse tells a person that their input will never run.
func (r *runtime) refuse(in *input, why string) {
	attachment.Discard(in.Images)
	if in.person {
		r.emit(bus.Output{Kind: bus.InputRefused, Input: in.ID, Text: why})
	}
}
