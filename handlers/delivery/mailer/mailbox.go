package mailer

import (
	"context"
	"log/slog"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/handlers/delivery"
	"supercode/handlers/sessions"
	"supercode/projections"
)

const (
	// retryAfter is the pause after a step that could not be logged or performed.
	retryAfter = 3 * time.Second
	// longestSleep bounds a timer, which stands still while the machine sleeps, and so could miss the end of a usage limit.
	longestSleep = 30 * time.Second
)

// mailbox performs one mailbox's effects.
type mailbox struct {
	Options
	id string
	// made is the last attempt that it gave to a door.
	made string
}

// next is what one step asks for.
type next struct {
	delivery.Effects
	// log is true if the step has events, which only the writer can log.
	log        bool
	submission sessions.Submission
}

func (b *mailbox) run(ctx context.Context, cued <-chan struct{}, retire func() bool) {
	for pause := time.Duration(0); service.Sleep(ctx, cued, pause); {
		n, err := b.step()
		if err == nil {
			err = b.perform(ctx, n)
		}
		switch {
		case err != nil:
			if ctx.Err() == nil {
				slog.Warn("a mailbox could not be served", "mailbox", b.id, "error", err)
			}
			pause = retryAfter
		case n.log || n.Start:
			pause = retryAfter // the event that follows is a cue, but there may be none
		case !n.Wake.IsZero():
			pause = min(max(time.Until(n.Wake), time.Millisecond), longestSleep)
		case retire():
			return
		}
	}
}

func (b *mailbox) step() (next, error) {
	return projections.Look(b.Store, func(v *projections.View) (n next) {
		world := delivery.World{View: v, Now: time.Now().UTC(), Claimed: func(ask string) bool { return b.Listening(bus.AnswerClaim(ask)) }}
		events, effects := delivery.Step(world, b.id, bus.Observation{Kind: bus.SawTime})
		n = next{Effects: effects, log: len(events) > 0}
		if n.Attempt != nil {
			box, _ := v.Mailbox(b.id)
			n.submission = sessions.Load(v, box, *n.Attempt)
		}
		return n
	})
}

func (b *mailbox) perform(ctx context.Context, n next) error {
	switch {
	case n.log:
		_, err := client.Call(ctx, b.Client, bus.RecordObservations, bus.Observations{Mailbox: b.id, Seen: []bus.Observation{{Kind: bus.SawTime}}})
		return err
	case n.Attempt != nil && n.Attempt.ID == b.made:
		// Its door could not say what came of it.
		return sessions.Report(ctx, b.Client, b.id, n.submission.Saw(bus.SawDoubt, "what came of handing it over could not be logged"))
	case n.Attempt != nil && n.Attempt.Door == bus.RuntimeDoor:
		b.made = n.Attempt.ID
		return b.Host.Submit(ctx, n.submission)
	case n.Attempt != nil:
		b.made = n.Attempt.ID
		return b.Terminals.Submit(ctx, n.submission)
	case n.Interrupt != "":
		return b.Host.Interrupt(ctx, b.id, n.Interrupt)
	case n.Start:
		return b.Host.Start(ctx, b.id, func() bool {
			now, err := b.step()
			return err == nil && now.Start
		})
	}
	return nil
}
