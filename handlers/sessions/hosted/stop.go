package hosted

import (
	"context"
	"log/slog"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/projections"
)

// end ends the harness, if it runs, and reports how. The machine decides what that means for its turn and its mail.
func (r *runtime) end(how bus.SessionEnding, why string) { r.endAs(how, why, false) }

// halt is an end that somebody has asked for. The mail that waits already must not undo it.
func (r *runtime) halt(why string) { r.endAs(bus.EndStopped, why, true) }

func (r *runtime) endAs(how bus.SessionEnding, why string, halts bool) {
	conn := r.conn
	if conn == nil && !halts {
		return
	}
	if how == bus.EndCrashed {
		slog.Warn("a harness failed", "agent", r.id, "error", why)
	}
	if how == bus.EndSuspended && r.inTurn() {
		r.showEnd()
	}
	end := bus.Observation{Kind: bus.SawEnd, Ending: how, Reason: why}
	if conn != nil {
		r.hangUp()
		end.Turn = new(conn.Unfinished())
		if turn := r.output.turn; turn != nil && end.Turn.Tokens == (bus.Tokens{}) {
			end.Turn = &bus.Turn{Tokens: turn.Tokens, Cost: turn.Cost} // the harness may have ended it on its way out
		}
		defer conn.Release()
	}
	r.closeApprovals()
	if b, _ := r.mailbox(); b.Outside() {
		return // a terminal has the session, and its follower reports
	}
	r.recordStopped(why, halts)
	r.report(end)
	r.output.turn = nil
	if conn == nil {
		return
	}
	// A transcript that was closed in good order is whole, and what it shows need not wait for the next start.
	if session := conn.Session(); how == bus.EndStopped && harness.TranscriptEnd(session.Transcript) > 0 {
		ctx, cancel := context.WithTimeout(r.life.recording, callLimit)
		defer cancel()
		if err := r.search(ctx, conn, bus.Search{}); err != nil {
			slog.Warn("a stopped agent's transcript was not read", "agent", r.id, "error", err)
		}
	}
	r.output.add(bus.Output{Kind: bus.RuntimeEnded, Text: why})
}

// hangUp closes the connection, and takes in what it had yet to say.
func (r *runtime) hangUp() {
	r.enter(stopping)
	if err := r.conn.Close(); err != nil {
		slog.Debug("a harness did not end cleanly", "agent", r.id, "error", err)
	}
	for event := range r.conn.Events() {
		r.observe(event)
	}
	r.conn, r.submitted, r.silent = nil, nil, false
	r.kept.Store(nil)
	r.enter(stopped)
}

func (r *runtime) recordStopped(why string, halts bool) {
	session, err := projections.Look(r.Store, func(v *projections.View) *bus.Session {
		b, _ := v.Mailbox(r.id)
		waiting := halts && v.Count(projections.Unread(r.id)) > 0
		if b.Outside() || halts && !waiting && !b.Running() {
			return nil
		}
		session := b.Session
		session.Harness, session.State, session.Reason = b.Harness(), bus.SessionStopped, bus.Clip(why, delivery.MaxReason)
		session.Process, session.Guardian = bus.Process{}, bus.Process{}
		if waiting {
			session.Halted = v.Position()
		}
		return &session
	})
	if err == nil && session != nil {
		record(r, bus.RecordSession, bus.Sighting{Mailbox: r.id, Session: *session})
	}
}
