package turns

import (
	"context"
	"slices"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// endLag bounds the wait for the output of an end that the log has. A turn that is ended without its harness is logged first.
const endLag = 2 * time.Second

// Submitted is an input that an agent has been given.
type Submitted struct {
	Mailbox, Input string
	// After is the number of the agent's latest output before that.
	After uint64
}

// Await waits for the end of the work on an input, however long its agent is paused.
// It calls running, unless that is nil, after each event that leaves a turn of that work open.
func (t Turns) Await(ctx context.Context, in Submitted, running func(turn string)) (end End, err error) {
	r := &reader{turns: t, in: in, tracker: &Tracker{Input: in.Input}, position: in.After}
	err = t.Cues.Until(ctx, in.Mailbox, func() (over bool, _ error) {
		// A harness's word is in TURNS before it is in the log, so this order misses none.
		logged, err := projections.Look(t.Store, func(v *projections.View) (p progress) {
			p.input, _ = v.Mail(in.Input)
			p.agent, _ = v.Mailbox(in.Mailbox)
			return p
		})
		if err == nil {
			err = r.catchUp(ctx, logged.input.Turn)
		}
		if err != nil {
			return false, err
		}
		end, over = logged.end(r.tracker)
		if turn := logged.agent.Turn; !over && running != nil && turn != nil && turn.ID == r.tracker.Turn {
			running(turn.ID)
		}
		return over, nil
	})
	if err == nil && r.tracker.End == nil && r.tracker.Turn != "" && !r.tracker.paused && r.awaitEnd(ctx) {
		end = *r.tracker.End
	}
	if end.Through == 0 {
		end.Through = r.position
	}
	return end, err
}

// reader takes a Tracker through an agent's output.
type reader struct {
	turns    Turns
	in       Submitted
	tracker  *Tracker
	position uint64
}

// catchUp reads the output so far. readBy is the turn whose model the log says has read the input, if any.
func (r *reader) catchUp(ctx context.Context, readBy string) error {
	last := r.turns.Output.Last(r.in.Mailbox)
	for out, err := range r.turns.Output.Between(ctx, r.in.Mailbox, r.position, last) {
		if err != nil {
			return err
		}
		r.tracker.Takes(out)
	}
	r.position = last
	if readBy == "" || readBy == r.tracker.Turn || slices.Contains(r.tracker.earlier, readBy) {
		return nil
	}
	// It came too late for the turn that took it, or the output of its taking was lost.
	r.tracker, r.position = &Tracker{Turn: readBy}, r.in.After
	return r.catchUp(ctx, "")
}

// awaitEnd reports whether the output shows the work's end within endLag.
func (r *reader) awaitEnd(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, endLag)
	defer cancel()
	for out, err := range r.turns.Follow(ctx, r.in.Mailbox, r.position) {
		if err == nil && r.tracker.Takes(out) && r.tracker.End != nil {
			return true
		}
	}
	return false
}

// progress is what the log says of an input.
type progress struct {
	input projections.Mail
	agent projections.Mailbox
}

// end takes the output's word, and the log's where the output has none: a crash can lose the latest output.
func (p progress) end(tracker *Tracker) (_ End, over bool) {
	failed := func(why string) (End, bool) {
		return End{Turn: bus.Turn{ID: tracker.Turn, Status: bus.TurnFailed, Error: why}}, true
	}
	open := p.agent.Turn
	switch {
	case tracker.End != nil && !p.input.State.Unread():
		return *tracker.End, true
	case p.input.State == bus.MailFailed:
		return failed(p.input.Last().Reason)
	case p.agent.Deleted:
		return failed("its agent was deleted")
	case p.input.State.Unread(), p.input.State != "" && p.agent.Delivery.Pause.Unfinished:
		return End{}, false
	case open != nil && (open.ID == tracker.Turn || open.ID == p.input.Turn || open.Continues && p.input.State != ""):
		return End{}, false
	case p.input.State == "":
		return failed("supercode was restarted, and this turn did not go on; look in the history for what it did before you send it anew")
	case p.input.TurnError != "":
		return failed(p.input.TurnError)
	}
	return failed("its turn is over, but a crash or a reset took the end of its output; look in the history for what it did")
}
