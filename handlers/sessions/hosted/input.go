package hosted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
	"supercode/handlers/sessions"
	"supercode/handlers/sessions/account"
	"supercode/handlers/sessions/keeper"
	"supercode/projections"
)

// interruptLimit is how long a harness has to end its turn before it is ended itself.
const interruptLimit = 15 * time.Second

// input is a text that the harness has accepted. Its exported fields are the note that the keeper holds with it.
type input struct {
	attempt, text string
	// ShownID is its id in turn output: that of a person's input, or else the attempt's.
	ShownID string
	Mail    []string
	Typed   bool
}

// Submit implements sessions.Door.
func (h *Host) Submit(ctx context.Context, s sessions.Submission) error {
	r := h.runtime(s.Mailbox)
	return r.do(ctx, func() error {
		r.submit(s)
		return nil
	})
}

func (r *runtime) submit(s sessions.Submission) {
	current, _ := projections.Look(r.Store, s.Current)
	if !current || !r.admits(s.Attempt.Mode) {
		r.report(s.Saw(bus.SawDeclined, ""))
		return
	}
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	if s.Attempt.Kind == bus.CompactionAttempt {
		r.report(r.compact(ctx, s))
		return
	}
	in := input{attempt: s.Attempt.ID, ShownID: s.Attempt.ID, text: s.Text(r.route, time.Now())}
	for _, m := range slices.Concat(s.Repeats, s.Messages) {
		if !m.Kind.IsInput() {
			in.Mail = append(in.Mail, m.ID)
		}
	}
	typed, isTyped := s.Typed()
	if isTyped {
		in.ShownID, in.Typed = typed.ID, true
	}
	// A turn that has just ended may have dropped earlier mail, which this must not pass by starting the next.
	steerOnly := r.inTurn() && (!isTyped || typed.Mode == bus.Queue)
	note, _ := json.Marshal(in) // text always encodes
	_, err := r.conn.Submit(ctx, harness.Input{ID: in.attempt, Text: r.account(ctx, in.attempt) + in.text, Images: typed.Images, SteerOnly: steerOnly, Note: string(note)})
	switch {
	case err == nil:
		if !r.receiveUntil(func(event harness.Event) bool { return event.Kind == keeper.InputAccepted }) && r.conn == nil {
			r.report(s.Saw(bus.SawDoubt, keeper.ErrLost.Error()))
		}
	case errors.Is(err, keeper.ErrDetached): // the keeper tells the next daemon what came of it
	case errors.Is(err, keeper.ErrLost):
		r.report(s.Saw(bus.SawDoubt, err.Error()))
		r.end(bus.EndSuspended, err.Error())
	case errors.Is(err, harness.ErrIdle), errors.Is(err, harness.ErrBusy):
		r.report(s.Saw(bus.SawDeclined, ""))
	case r.ctx.Err() != nil:
		r.report(s.Saw(bus.SawDoubt, "the daemon stopped while handing it over"))
	case isTyped:
		r.report(s.Saw(bus.SawFailed, err.Error()))
	default:
		// The harness may have it all the same. Only its stored conversation can tell.
		why := fmt.Sprintf("the harness did not take its input: %v", err)
		r.report(s.Saw(bus.SawDoubt, why))
		r.end(bus.EndCrashed, why)
	}
}

// accept takes in the keeper's word that the harness has accepted an input.
func (r *runtime) accept(event harness.Event) {
	in := harness.Parse[input]([]byte(event.Reason))
	in.attempt, in.text = event.Input, account.Strip(event.Text)
	r.submitted = append(r.submitted, in)
	seen := bus.Observation{Kind: bus.SawAccepted, Attempt: in.attempt, Outcome: bus.Started}
	if event.Joins {
		seen.Outcome = bus.Steered
	}
	r.reportEvent(event.Cursor, seen)
}

// admits reports whether input of that mode may go to the harness now.
func (r *runtime) admits(mode bus.Mode) bool {
	return r.state == idle && mode != bus.Queue || r.state == busy && mode != bus.AfterTurn && r.conn.Capabilities().Steer
}

func (r *runtime) compact(ctx context.Context, s sessions.Submission) bus.Observation {
	if err := r.conn.Compact(ctx); err != nil {
		return s.Saw(bus.SawFailed, err.Error())
	}
	return bus.Observation{Kind: bus.SawAccepted, Attempt: s.Attempt.ID, Outcome: bus.Started}
}

// Interrupt implements sessions.Host.
func (h *Host) Interrupt(ctx context.Context, mailbox, turn string) error {
	_, err := h.runtime(mailbox).interrupt(ctx, bus.Interrupt{Turn: turn})
	return err
}

// interrupt stops a turn and waits for its end. It reports whether there was such a turn.
func (r *runtime) interrupt(ctx context.Context, q bus.Interrupt) (bool, error) {
	over, err := within(ctx, r, func() (<-chan struct{}, error) { return r.beginInterrupt(q), nil })
	if over == nil {
		return false, err
	}
	select {
	case <-over:
		// The end is logged by the time that the runtime takes another task.
		return true, r.do(ctx, func() error { return nil })
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// beginInterrupt gives a channel that is closed when the turn has ended, or nil if no such turn runs.
func (r *runtime) beginInterrupt(q bus.Interrupt) <-chan struct{} {
	turn := r.output.turn
	hasInput := slices.ContainsFunc(r.submitted, func(in input) bool { return in.ShownID == q.Input }) || turn != nil && slices.Contains(turn.inputs, q.Input)
	if !r.inTurn() || q.Input != "" && !hasInput || q.Turn != "" && (turn == nil || turn.ID != q.Turn) {
		return nil
	}
	if r.state == interrupting {
		return r.left
	}
	r.enter(interrupting)
	over := r.left
	ctx, cancel := context.WithTimeout(r.ctx, interruptLimit)
	defer cancel()
	if err := r.conn.Interrupt(ctx); err != nil && r.ctx.Err() == nil && !errors.Is(err, keeper.ErrDetached) {
		if r.drain(); r.state == interrupting {
			r.end(bus.EndStopped, fmt.Sprintf("its harness did not obey an interrupt (%v)", err))
		}
	}
	return over
}

func routeOf(info harness.Info) envelope.Route {
	switch {
	case info.MayLackTools:
		return envelope.ToolsOrShell
	case info.Tools:
		return envelope.Tools
	}
	return envelope.Shell
}
