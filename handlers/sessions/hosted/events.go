package hosted

import (
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
)

func (r *runtime) receive(event harness.Event, open bool) {
	if open {
		r.observe(event)
		r.followTurn(event.Kind == bus.TurnEnded)
		return
	}
	why := "the harness exited"
	if err := r.conn.Err(); err != nil {
		why = err.Error()
	}
	r.end(bus.EndCrashed, why)
}

// observe turns one event of the harness into turn output, and into an observation if it is one.
func (r *runtime) observe(event harness.Event) {
	event.At = time.Now().UTC()
	r.active = event.At
	if r.silent {
		r.silent = false
		r.report(bus.Observation{Kind: bus.SawActivity})
	}
	switch event.Kind {
	case bus.TurnBegan:
		r.beginTurn()
		return
	case bus.InputTaken:
		r.beginTurn()
		r.output.takeInput(r.resolve(event.Output))
	case harness.InputDropped, harness.InputBlocked:
		// A harness that is closing may have kept more than it says; the transcript tells.
		if r.state == stopping {
			return
		}
		r.resolve(event.Output)
	case bus.TurnEnded:
		// How a turn ends because we closed it is for the closer to say.
		if r.output.turn == nil || r.state == stopping && event.End.Status != bus.TurnCompleted {
			return
		}
		event.End = r.endTurn(*event.End)
	case bus.RequestRaised:
		r.raise(*event.Request)
	case bus.RequestClosed:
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
		r.report(seen)
	}
}

func (r *runtime) beginTurn() {
	if r.output.turn != nil {
		return
	}
	turn, first := bus.Turn{ID: "t-" + bus.RandomHex(12)}, ""
	if b, _ := r.mailbox(); b.Turn != nil {
		turn = bus.Turn{ID: b.Turn.ID, Resumed: true} // it was cut short, and the machine has left it open
	}
	if len(r.submitted) > 0 {
		first, turn.ByPerson = r.submitted[0].shownID, r.submitted[0].typed
	}
	r.output.beginTurn(turn, first)
	r.showLife()
	seen, _ := r.observer.Observe(harness.Event{Output: bus.Output{Kind: bus.TurnBegan}})
	seen.Turn = &turn
	r.report(seen)
}

// resolve removes an input from those that the harness owes a word on, and gives that word as turn output has it.
func (r *runtime) resolve(out bus.Output) bus.Output {
	if i := slices.IndexFunc(r.submitted, func(in input) bool { return in.attempt == out.Input }); i >= 0 {
		in := r.submitted[i]
		out.Input, out.Text, out.Mail = in.shownID, in.text, in.mail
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
	if end.Status == bus.TurnCompleted && len(r.submitted) == 0 {
		end.Offset = harness.TranscriptEnd(r.conn.Session().Transcript)
	}
	return &end
}
