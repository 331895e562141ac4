package hosted

import (
	"errors"
	"log/slog"
	"slices"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/keeper"
)

func (r *runtime) receive(event harness.Event, open bool) {
	switch {
	case r.life.leaving.Load():
	case open:
		r.received = event.Cursor
		r.observe(event)
		r.followTurn(event.Kind == bus.TurnEnded)
		if event.Kind == bus.TurnEnded {
			r.acknowledge(event.Cursor)
		}
	case errors.Is(r.conn.Err(), keeper.ErrLost):
		slog.Warn("a keeper has ended", "agent", r.id, "error", r.conn.Err())
		r.end(bus.EndSuspended, keeper.ErrLost.Error())
	case r.conn.Err() != nil:
		r.end(bus.EndCrashed, r.conn.Err().Error())
	default:
		r.end(bus.EndCrashed, "the harness exited")
	}
}

// observe turns one event of the harness into turn output, and into an observation if it is one.
func (r *runtime) observe(event harness.Event) {
	r.output.cursor, r.output.at, r.active = event.Cursor, event.At, event.At
	defer func() { r.output.cursor = 0 }()
	if r.silent && event.Cursor > r.logged && r.endsStall(event) {
		r.silent = false
		r.report(bus.Observation{Kind: bus.SawActivity})
	}
	switch event.Kind {
	case keeper.InputAccepted:
		r.accept(event)
		return
	case bus.TurnBegan:
		r.beginTurn(event)
		return
	case bus.InputTaken:
		r.beginTurn(event)
		r.output.takeInput(r.resolve(event.TurnOutput()))
	case harness.InputDropped, harness.InputBlocked:
		// A harness that is closing may have kept more than it says; the transcript tells.
		if r.state == stopping {
			return
		}
		r.resolve(event.Output)
	case bus.TurnEnded:
		if r.output.turn == nil {
			return
		}
		// How a turn ends because we closed it is for the closer to say.
		if r.state == stopping && event.End.Status != bus.TurnCompleted {
			r.output.turn.Tokens, r.output.turn.Cost = event.End.Tokens, event.End.Cost
			return
		}
		event.End = r.endTurn(*event.End)
	case bus.RequestRaised:
		r.raise(*event.Request)
	case bus.RequestClosed, keeper.RequestAnswered:
		r.withdraw(event.Request.ID)
	case harness.SessionChanged:
		if b, err := r.mailbox(); err == nil && r.state != stopping {
			r.register(b.Session.State)
		}
	case harness.ModelHeard, harness.ModelPaused, harness.WorkBegan, harness.WorkEnded:
	default:
		r.output.addStep(event.Output, len(r.approvals) > 0)
	}
	if seen, bears := r.observer.Observe(event); bears && (seen.Kind != bus.SawModel || r.output.turn != nil) {
		r.reportEvent(event.Cursor, seen)
	}
}

// endsStall reports whether an event is the harness's own, and later than the silence that was reported.
func (r *runtime) endsStall(event harness.Event) bool {
	b, _ := r.mailbox()
	return event.Kind != keeper.InputAccepted && event.At.After(b.Delivery.Stall.Since)
}

// beginTurn begins one at that event, unless one runs.
func (r *runtime) beginTurn(event harness.Event) {
	if r.output.turn != nil {
		return
	}
	turn, first := bus.Turn{ID: "t-" + r.output.eventID(12)}, ""
	// The event may be an observation too, which comes after this one.
	cursor := event.Cursor - 1
	if b, _ := r.mailbox(); b.Turn != nil && (cursor > r.logged || b.Turn.Resumed) {
		turn = bus.Turn{ID: b.Turn.ID, Resumed: true} // it was cut short, and the machine has left it open
	}
	if len(r.submitted) > 0 {
		first, turn.ByPerson = r.submitted[0].ShownID, r.submitted[0].Typed
	}
	r.output.beginTurn(turn, first)
	r.showLife()
	seen, _ := r.observer.Observe(harness.Event{Output: bus.Output{Kind: bus.TurnBegan, At: event.At}})
	seen.Turn = &turn
	r.reportEvent(cursor, seen)
}

// resolve removes an input from those that the harness owes a word on, and gives that word as turn output has it.
func (r *runtime) resolve(out bus.Output) bus.Output {
	if i := slices.IndexFunc(r.submitted, func(in input) bool { return in.attempt == out.Input }); i >= 0 {
		in := r.submitted[i]
		out.Input, out.Text, out.Mail = in.ShownID, in.text, in.Mail
		r.submitted = slices.Delete(r.submitted, i, i+1)
	}
	return out
}

// endTurn ends the turn in the output, and gives its end as the log is to have it.
func (r *runtime) endTurn(end bus.Turn) *bus.Turn {
	turn := r.output.turn
	end.ID, end.ByPerson, end.Resumed = turn.ID, turn.ByPerson, turn.Resumed
	end.Text, end.Error = bus.Clip(end.Text, bus.MaxBody), bus.Clip(end.Error, bus.MaxShownBody)
	r.output.endTurn(end)
	// With nothing of ours in doubt, the next search of the transcript can start here.
	if end.Status == bus.TurnCompleted && len(r.submitted) == 0 && !r.inBacklog() {
		end.Offset = harness.TranscriptEnd(r.conn.Session().Transcript)
	}
	return &end
}
