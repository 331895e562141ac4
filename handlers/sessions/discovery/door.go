package discovery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/bus/service"
	"supercode/handlers/harness"
	"supercode/handlers/sessions"
	"supercode/projections"
)

// injectLimit bounds one hand-over to a harness's own server.
const injectLimit = 30 * time.Second

// Submit implements sessions.Door, for every session that the daemon does not host.
func (p *Presence) Submit(ctx context.Context, s sessions.Submission) error {
	// Waking mail goes in whatever the state, and need not wait for a look at it.
	if s.Attempt.Mode != bus.Wake {
		p.refresh(s.Session)
	}
	f := p.follow(s.Mailbox)
	for ; f != nil; f = p.follow(s.Mailbox) {
		// While this is held, nothing that the transcript says can overtake the door's own word.
		if f.reading.Lock(); !f.retired {
			break
		}
		f.reading.Unlock()
	}
	if f == nil {
		return p.ctx.Err()
	}
	defer service.Signal(f.cued)
	defer f.reading.Unlock()
	f.verifyLocked()
	seen := s.Saw(bus.SawDeclined, "")
	if _, err := f.look(); err != nil {
		seen = s.Saw(bus.SawFailed, err.Error())
	} else if current, _ := projections.Look(p.Store, s.Current); current && f.session.ID == s.Session.ID {
		seen = p.sender(s.Attempt.Door).Send(ctx, s)
	}
	return sessions.Report(p.ctx, p.Client, s.Mailbox, seen)
}

// sender gives the way through a door. All but the relay are their harness's own.
func (p *Presence) sender(door bus.Door) sessions.Sender {
	if door == bus.RelayDoor {
		return p.Relay
	}
	return injector{p}
}

// injector is the way into sessions whose survey is a harness.Injector.
type injector struct{ presence *Presence }

func (in injector) Send(ctx context.Context, s sessions.Submission) bus.Observation {
	var server harness.Injector
	if home := in.presence.watcherOf(s.Session); home != nil {
		server, _ = home.survey.(harness.Injector)
	}
	if server == nil {
		return s.Saw(bus.SawFailed, fmt.Sprintf("the %s of %s is out of reach; see `supercode doctor`", s.Attempt.Door, s.Session.Home))
	}
	// A daemon that is stopping waits a moment to learn what came of it.
	ctx, cancel := sessions.Lingering(ctx, injectLimit)
	defer cancel()
	input := harness.Input{ID: s.Attempt.ID, Text: s.Text(envelope.ToolsOrShell, time.Now()), SteerOnly: s.Attempt.Mode == bus.Queue}
	switch outcome, err := server.Deliver(ctx, s.Session, input); {
	case err == nil:
		return bus.Observation{Kind: bus.SawAccepted, Attempt: s.Attempt.ID, Outcome: outcome}
	case errors.Is(err, harness.ErrBusy):
		return bus.Observation{Kind: bus.SawDeclined, Attempt: s.Attempt.ID, Reason: "the session is at work that takes no input; it goes once that has ended"}
	case errors.Is(err, harness.ErrFreer):
		in.presence.refresh(s.Session)
		return bus.Observation{Kind: bus.SawDeclined, Attempt: s.Attempt.ID, Freer: true}
	case errors.Is(err, harness.ErrIdle), errors.Is(err, harness.ErrNoSession):
		in.presence.refresh(s.Session)
		return s.Saw(bus.SawDeclined, "")
	default:
		return s.Saw(bus.SawDoubt, err.Error())
	}
}

// Responsive is true: such a server takes in what it is sent before it answers.
func (injector) Responsive(context.Context, bus.Session) bool { return true }
