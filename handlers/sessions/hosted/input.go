package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
)

// maxWaiting bounds the inputs that wait for one agent's turn to end.
const maxWaiting = 256

// Hand is the runtime door.
func (h *Host) Hand(ctx context.Context, delivery bus.Delivery) error {
	r := h.runtime(delivery.Mailbox)
	// The mailer stops before the host does, and need not sit out a slow start.
	defer context.AfterFunc(ctx, r.cancelStart)()
	_, err := within(ctx, r, func() (bus.None, error) { return bus.None{}, r.hand(delivery) })
	return err
}

func (r *runtime) hand(d bus.Delivery) error {
	stopped := r.conn == nil
	if stopped && (d.Mode == bus.Queue || d.AsOf < r.revised) {
		return bus.ErrStale
	}
	if err := r.start(); err != nil {
		if code := bus.CodeOf(err); code == bus.Busy || code == bus.NotFound {
			return bus.ErrStale
		}
		return err
	}
	if stopped && d.Contested() {
		return bus.ErrStale
	}
	if d.AsOf < r.revised || !r.admits(d.Mode) || r.turn != nil && len(r.turn.dropped) > 0 {
		return bus.ErrStale
	}
	// A turn that has just ended may have dropped earlier mail, which this must not pass by starting the next.
	in := &input{Input: harness.Input{Text: envelope.Render(d.Messages, d.More, r.route, time.Now()), SteerOnly: r.busy()}}
	for _, m := range d.Messages {
		if in.mail = append(in.mail, m.ID); m.Ask {
			in.asks = append(in.asks, m.ID)
		}
	}
	err := r.submit(in)
	if errors.Is(err, harness.ErrIdle) {
		return bus.ErrStale
	}
	return err
}

// admits reports whether input of that mode may go to the harness now.
func (r *runtime) admits(mode bus.Mode) bool {
	if !r.busy() {
		return mode != bus.Queue
	}
	return mode != bus.AfterTurn && r.conn.Capabilities().Steer
}

func (r *runtime) submit(in *input) (err error) {
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	in.ID = cmp.Or(in.ID, bus.NewInputID())
	// A person's words go as they were typed.
	if !in.person && !r.remind(in) && in.Text == "" {
		return nil
	}
	in.outcome, err = r.conn.Submit(ctx, in.Input)
	switch {
	case err == nil:
		r.submitted, r.lost.mail = append(r.submitted, in), r.lost.mail[len(in.again):]
		r.receipts(in.mail, bus.Receipt{State: bus.Handed, Outcome: in.outcome})
	case errors.Is(err, harness.ErrIdle):
	case len(in.mail)+len(in.again) > 0 && r.ctx.Err() == nil:
		// The harness may have the mail all the same. Only a new start, which searches the transcript, can tell.
		r.crash(fmt.Sprintf("the harness did not take its input: %v", err))
	}
	return err
}

// input takes a person's own words.
func (r *runtime) input(q bus.Input) (bus.Accepted, error) {
	in := &input{person: true, Input: harness.Input{
		ID: cmp.Or(q.ID, bus.NewInputID()), Text: q.Text, Images: q.Images, SteerOnly: q.Mode == bus.Queue,
	}}
	if in.SteerOnly && !r.busy() {
		return bus.Accepted{}, bus.Errorf(bus.Invalid, "no turn is running, so there is none to steer")
	}
	if err := r.start(); err != nil {
		return bus.Accepted{}, err
	}
	var err error
	switch {
	case len(q.Images) > 0 && !r.conn.Capabilities().Images:
		err = bus.Errorf(bus.Unsupported, "this agent's harness takes no images")
	case r.admits(q.Mode):
		if err = r.submit(in); errors.Is(err, harness.ErrIdle) {
			err = bus.Errorf(bus.Invalid, "the turn has just ended, so there is none to steer")
		}
	case in.SteerOnly:
		err = bus.Errorf(bus.Unsupported, "this agent's harness cannot be steered")
	case len(r.waiting) >= maxWaiting:
		err = bus.Errorf(bus.Busy, "%d inputs wait for this agent already", maxWaiting)
	default:
		in.outcome, r.waiting = bus.OutcomeWaiting, append(r.waiting, in)
	}
	return bus.Accepted{ID: in.ID, Outcome: in.outcome}, err
}

// advance gives the next waiting input its turn.
func (r *runtime) advance() {
	for len(r.waiting) > 0 && !r.busy() && r.ctx.Err() == nil {
		in := r.waiting[0]
		r.waiting = r.waiting[1:]
		err := r.start()
		if err == nil && r.busy() {
			r.waiting = slices.Insert(r.waiting, 0, in)
		} else if err == nil {
			err = r.submit(in)
		}
		if err != nil {
			r.refuse(in, err.Error())
		}
	}
}

// interruptLimit is how long a harness has to end its turn before it is ended itself.
const interruptLimit = 15 * time.Second

// interrupt stops a turn and waits for its end, so no later mail can pass what it discards.
func (r *runtime) interrupt(q bus.Interrupt) bool {
	isIt := func(in *input) bool { return in.ID == q.Input }
	if i := slices.IndexFunc(r.waiting, isIt); i >= 0 {
		r.refuse(r.waiting[i], "it was cancelled before its turn")
		r.waiting = slices.Delete(r.waiting, i, i+1)
		return true
	}
	hasInput := slices.ContainsFunc(r.submitted, isIt) || r.turn != nil && slices.Contains(r.turn.inputs, q.Input)
	if !r.busy() || q.Input != "" && !hasInput || q.Turn != "" && (r.turn == nil || r.turn.ID != q.Turn) {
		return false
	}
	r.interrupting = true
	defer func() { r.interrupting = false }()
	ctx, cancel := context.WithTimeout(r.ctx, interruptLimit)
	defer cancel()
	err := r.conn.Interrupt(ctx)
	for ended := false; err == nil && r.conn != nil && r.busy() && !ended; {
		select {
		case event, open := <-r.conn.Events():
			r.receive(event, open)
			ended = event.Kind == bus.TurnEnded
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if r.drain(); err != nil && r.busy() && r.ctx.Err() == nil {
		r.stop(fmt.Sprintf("its harness did not obey an interrupt (%v)", err))
	}
	return true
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
