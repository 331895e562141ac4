package hosted

import (
	"cmp"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/handlers/harness"
)

func (r *runtime) receive(event harness.Event, open bool) {
	if open {
		r.observe(event)
	} else {
		r.died()
	}
}

// observe turns one event of the harness into turn output and facts for the log.
func (r *runtime) observe(event harness.Event) {
	switch event.Kind {
	case bus.TurnBegan:
		r.beginTurn()
	case bus.InputTaken:
		r.taken(event.Output)
	case harness.ModelHeard, harness.ModelPaused, harness.WorkBegan, harness.WorkEnded:
	case harness.InputDropped, harness.InputBlocked:
		r.dropped(event.Input)
	case bus.TurnEnded:
		// How a turn ends because we closed it is for the closer to say.
		if r.turn != nil && (!r.closing || event.End.Status == bus.TurnCompleted) {
			r.endTurn(*event.End)
		}
	case bus.RequestRaised:
		if r.turn != nil {
			clear(r.turn.timed) // any of them may be waiting for the answer
		}
		r.raise(*event.Request)
	case bus.RequestClosed:
		r.withdraw(event.Request.ID)
	case harness.SessionChanged:
		if b, err := r.mailbox(); err == nil && !r.closing {
			r.register(b.Session.State)
		}
	default:
		if r.turn != nil && event.Kind != bus.Compacted {
			r.turn.unproven = nil
		}
		r.emit(r.timeTool(event.Output))
	}
}

// timeTool gives a tool's end its duration, unless a wait for a person may be part of that.
func (r *runtime) timeTool(out bus.Output) bus.Output {
	switch {
	case r.turn == nil:
	case out.Kind == bus.ToolStarted && len(r.approvals) == 0:
		if r.turn.timed == nil {
			r.turn.timed = map[string]time.Time{}
		}
		r.turn.timed[out.Tool.ID] = time.Now()
	case out.Kind == bus.ToolEnded:
		if began, timed := r.turn.timed[out.Tool.ID]; timed {
			out.Tool = new(*out.Tool)
			out.Tool.Millis = time.Since(began).Milliseconds()
			delete(r.turn.timed, out.Tool.ID)
		}
	}
	return out
}

func (r *runtime) beginTurn() {
	if r.turn != nil {
		return
	}
	r.turn = &turn{Turn: bus.Turn{ID: "t-" + bus.RandomHex(12)}}
	if r.resuming != nil {
		r.turn.Turn, r.resuming = *r.resuming, nil
	}
	began := bus.Output{Kind: bus.TurnBegan}
	if len(r.submitted) > 0 {
		began.Input, r.turn.ByPerson = r.submitted[0].ID, r.submitted[0].person
	} else if r.lease != nil {
		r.turn.ByPerson = true // it was typed in the terminal UI
	}
	r.emit(began)
	r.turn.silent = true
	r.showLife()
	record(r.Host, bus.RecordTurn, bus.TurnReport{Mailbox: r.id, Turn: r.turn.Turn})
}

// resolve removes an input from those that the harness owes a word on.
func (r *runtime) resolve(id string) *input {
	i := slices.IndexFunc(r.submitted, func(in *input) bool { return in.ID == id })
	if i < 0 {
		return nil
	}
	in := r.submitted[i]
	r.submitted = slices.Delete(r.submitted, i, i+1)
	return in
}

func (r *runtime) taken(out bus.Output) {
	r.beginTurn()
	in := r.resolve(out.Input)
	var again []string
	if in != nil {
		out.Text, out.Mail = in.Text, in.mail
		if again = in.again; len(again) > 0 {
			r.lost.given, r.turn.reminded = time.Now(), true
		}
		attachment.Discard(in.Images)
	}
	out.Joins = len(r.turn.inputs) > 0
	r.turn.inputs = append(r.turn.inputs, out.Input)
	r.turn.unproven = append(r.turn.unproven, out.Mail...)
	joins := !r.turn.silent
	r.turn.silent = false
	shown := out
	shown.Mail = slices.Concat(again, out.Mail)
	r.emit(shown)
	r.emit(bus.Output{Kind: bus.TurnEngaged, Input: out.Input, Joins: joins})
	r.receipts(out.Mail, bus.Receipt{State: bus.Delivered, Turn: r.turn.ID})
}

const untaken = "the turn ended before it took the input"

func (r *runtime) dropped(id string) {
	// A harness that is closing may have kept more than it says; the next start looks.
	if r.closing {
		return
	}
	in := r.resolve(id)
	switch {
	case in == nil:
	case in.recalled:
		r.lost.mail = slices.Concat(in.again, r.lost.mail)
		r.beginTurn()
		r.receipts(in.mail, bus.Receipt{State: bus.Delivered, Turn: r.turn.ID})
		r.endTurn(bus.Turn{Status: bus.TurnInterrupted})
	case in.person && in.outcome == bus.Steered && !in.SteerOnly && !r.interrupting:
		r.waiting = slices.Insert(r.waiting, 0, in)
	case in.person && (r.turn == nil || in.outcome != bus.Started):
		r.refuse(in, untaken)
	case r.turn != nil:
		r.turn.dropped = append(r.turn.dropped, in)
	default:
		r.takeBack(in, bus.Turn{})
	}
}

// takeBack deals with mail that the harness accepted and then dropped, in a turn that ended so.
func (r *runtime) takeBack(in *input, end bus.Turn) {
	if r.lost.mail = slices.Concat(in.again, r.lost.mail); len(in.again) > 0 && end.Status == bus.TurnFailed {
		r.lost.failures++
	}
	switch {
	case r.interrupting || end.Status == bus.TurnInterrupted:
		r.giveBack(in.mail, "an interrupt discarded it", false)
	case in.outcome != bus.Started:
		r.giveBack(in.mail, "the turn ended before it took it", false)
	case end.Status == bus.TurnFailed:
		// Some harnesses forget the input of a turn that fails. An asker wants the error, not a retry.
		r.receipts(in.asks, bus.Receipt{State: bus.MailFailed, Reason: "the turn that took it failed: " + end.Error})
		r.giveBack(in.mail, "its turn failed: "+end.Error, true)
	default:
		// It is a fault, so that it cannot repeat for ever.
		r.giveBack(in.mail, "the harness accepted it, then dropped it", true)
	}
}

func (r *runtime) endTurn(end bus.Turn) {
	r.closeApprovals()
	end.ID, end.ByPerson, end.Resumed = r.turn.ID, r.turn.ByPerson, r.turn.Resumed
	end.Text, end.Error = bus.Clip(end.Text, bus.MaxBody), bus.Clip(end.Error, bus.MaxShownBody)
	// Some harnesses forget the input of a turn that fails, and its author wants the error.
	r.turn.dropped = slices.DeleteFunc(r.turn.dropped, func(in *input) bool {
		if in.person {
			r.refuse(in, cmp.Or(end.Error, untaken))
		}
		return in.person
	})
	r.emit(bus.Output{Kind: bus.TurnEnded, End: new(end)})
	end.SavedUntil = r.savedUntil(end)
	// With nothing of ours in doubt, the next search of the transcript can start here.
	if end.Status == bus.TurnCompleted && r.conn != nil && len(r.submitted) == 0 {
		end.Offset = harness.TranscriptEnd(r.conn.Session().Transcript)
	}
	record(r.Host, bus.RecordTurn, bus.TurnReport{Mailbox: r.id, Turn: end})
	dropped := r.turn.dropped
	r.turn = nil
	for _, in := range dropped {
		r.takeBack(in, end)
	}
}
