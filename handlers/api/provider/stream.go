package provider

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/sys/httpserve"
	"supercode/handlers/api/turns"
	"supercode/projections"
)

// stream shows one client a turn, from position on.
type stream struct {
	call     *call
	out      *httpserve.Stream
	turn     *turn
	track    turns.Tracker
	position uint64
	started  bool // turn_started is not owed
	recaps   bool // recap_end is owed
}

// serve ends with exactly one terminal event.
func (s *stream) serve(ctx context.Context) {
	s.out = httpserve.OpenStream(s.call.w)
	terminal, err := s.relay(ctx)
	s.out.Close()
	if err != nil {
		terminal = event{Kind: turnFailed, Error: s.call.explain(err)}
	}
	if s.recaps {
		s.emit(event{Kind: recapEnd})
	}
	s.emit(terminal)
}

// emit leaves a failure to the server, which then ends the request's context.
func (s *stream) emit(e event) {
	_ = httpserve.WriteEvent(s.out, httpserve.Label{}, e)
	s.out.Flush()
}

// relay sends everything but the terminal event, which it returns.
func (s *stream) relay(ctx context.Context) (event, error) {
	for out, err := range s.outputs(ctx) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return event{}, err
		}
		if s.track.Takes(out) {
			s.show(out)
			if out.Kind == bus.RequestRaised && s.waits(out.Approval.ID) {
				return event{Kind: turnInputRequired, Prompt: prompt(*out.Approval)}, s.turn.ask(out)
			}
		}
		if s.recaps {
			break
		}
	}
	if err := cmp.Or(s.turn.ended.await(ctx), ctx.Err()); err != nil {
		return event{}, err
	}
	switch end := s.turn.end; end.Status {
	case bus.TurnCompleted:
		s.beginRecap()
		recap := cmp.Or(end.Recap, &bus.Recap{})
		s.emit(event{Kind: recapEnd, Recap: recap.Headline, Text: recap.Text})
		s.recaps = false
		return event{Kind: turnCompleted}, nil
	case bus.TurnInterrupted:
		return event{Kind: turnCancelled}, nil
	default:
		if end.Unsupported {
			s.begin(end.At)
			return event{Kind: turnFailed, Error: &fault{unsupported, end.Error}}, nil
		}
		return event{Kind: turnFailed, Error: &fault{internal, cmp.Or(end.Error, "the harness gave no reason")}}, nil
	}
}

// outputs follows the agent while the turn runs, then gives what is left of the turn from the store.
func (s *stream) outputs(ctx context.Context) iter.Seq2[bus.Output, error] {
	return func(yield func(bus.Output, error) bool) {
		live, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.turn.ended, cancel)()
		if !s.turn.ended.reached() {
			for out, err := range s.call.server.Turns.Follow(live, s.turn.Mailbox, s.position) {
				if err != nil && s.turn.ended.reached() {
					break
				}
				s.position = out.Seq
				if !yield(out, err) || err != nil {
					return
				}
			}
		}
		s.call.server.Turns.Output.Between(ctx, s.turn.Mailbox, s.position, s.turn.end.Through)(yield)
	}
}

func (s *stream) begin(at time.Time) {
	if !s.started {
		s.started = true
		s.emit(event{Kind: turnStarted, TurnID: s.turn.ID, AgentID: s.turn.Mailbox, At: at.UTC().Truncate(time.Millisecond)})
	}
}

func (s *stream) show(out bus.Output) {
	s.begin(out.At)
	if e, shown := content(out); shown && e.Kind != userMessage {
		s.emit(e)
	}
	if s.track.End != nil && s.track.End.Status == bus.TurnCompleted {
		if strings.TrimSpace(s.track.End.Text) != "" {
			s.emit(event{Kind: done, Text: s.track.End.Text})
		}
		s.beginRecap()
	}
}

func (s *stream) beginRecap() {
	if !s.recaps {
		s.recaps = true
		s.emit(event{Kind: recapStart})
	}
}

// waits takes a request that cannot be looked up for one that waits, so that no stream hangs on it.
func (s *stream) waits(approval string) bool {
	waits, err := projections.Look(s.call.server.Store, func(v *projections.View) bool { return v.Waits(s.turn.Mailbox, approval) })
	return waits || err != nil
}
