// Package sessions is the one interface through which anything enters a session. Each package
// below it is a kind of session. A session only reports what it sees: it writes no receipt, and keeps no doubt.
package sessions

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/envelope"
	"supercode/bus/service"
	"supercode/projections"
)

// Door is a way into sessions.
type Door interface {
	// Submit makes an attempt that is in the log. It first reports all that it has seen, and declines an attempt that is no
	// longer Current. It returns once it has reported what came of the attempt, and goes on to report what the session does.
	// Calls for one mailbox never overlap. An error means that nothing could be reported.
	Submit(ctx context.Context, s Submission) error
}

// Host is a Door into sessions that the daemon runs.
type Host interface {
	Door
	// Start starts a mailbox's harness if it is still wanted by then, and reports a failure.
	Start(ctx context.Context, mailbox string, wanted func() bool) error
	// Interrupt ends a turn, if it still runs.
	Interrupt(ctx context.Context, mailbox, turn string) error
}

// Sender is the part of a terminal's Door that differs between harnesses. The terminal's transcript tells the rest.
type Sender interface {
	// Send gives the session the text, and says what came of that: one of the observations of an attempt.
	Send(ctx context.Context, s Submission) bus.Observation
	// Responsive reports whether the session would have taken in by now whatever it has been sent.
	Responsive(ctx context.Context, session bus.Session) bool
}

// Submission is an attempt, with what it carries.
type Submission struct {
	Mailbox string
	Attempt bus.Attempt
	// Session is the one for which the attempt was made.
	Session           bus.Session
	Messages, Repeats []bus.Message
	// Assignment follows the mail, if that is a task for a worker or for an agent with a worktree.
	Assignment string
}

// Load gives an attempt of b's with what it carries.
func Load(v *projections.View, b projections.Mailbox, attempt bus.Attempt) Submission {
	whole := func(ids []string) (messages []bus.Message) {
		for _, id := range ids {
			m, _ := v.Mail(id)
			messages = append(messages, v.Whole(m))
		}
		return messages
	}
	s := Submission{Mailbox: b.ID, Attempt: attempt, Session: b.Session, Messages: whole(attempt.Deliveries), Repeats: whole(attempt.Repeats)}
	s.Assignment = assignment(v, b, s.Messages)
	return s
}

// Typed gives the person's input that it carries, if it is one.
func (s Submission) Typed() (bus.Message, bool) {
	if len(s.Messages) == 1 && s.Messages[0].Kind == bus.PersonInput {
		return s.Messages[0], true
	}
	return bus.Message{}, false
}

// Text is what the model is to read. A person's words go as they were typed.
func (s Submission) Text(route envelope.Route, now time.Time) string {
	if input, typed := s.Typed(); typed {
		return input.Body
	}
	var parts []string
	if len(s.Repeats) > 0 {
		parts = append(parts, envelope.Again(s.Repeats, route, now))
	}
	if len(s.Messages) > 0 {
		parts = append(parts, envelope.Render(s.Messages, s.Attempt.More, route, now))
	}
	if s.Assignment != "" {
		parts = append(parts, s.Assignment)
	}
	return strings.Join(parts, "\n")
}

// Saw gives an observation of its attempt.
func (s Submission) Saw(kind bus.ObservationKind, reason string) bus.Observation {
	return bus.Observation{Kind: kind, Attempt: s.Attempt.ID, Reason: reason}
}

// Current reports whether the attempt is still to be made, on the session that b has now, in the state that it is in now.
func (s Submission) Current(v *projections.View) bool {
	b, _ := v.Mailbox(s.Mailbox)
	attempt, _ := b.Delivery.Attempt(s.Attempt.ID)
	running := b.Session.State.InTurn()
	switch {
	case attempt.State != bus.AttemptBegun || attempt.Overtaken || b.Door() != attempt.Door || !b.Session.State.Live():
		return false
	case b.Session.ID != s.Session.ID || b.Session.Process != s.Session.Process:
		return false
	case b.Outside() && (attempt.Mode == bus.Queue && !running || attempt.Mode == bus.AfterTurn && (running || b.Turn != nil)):
		return false
	}
	for _, id := range attempt.Deliveries {
		if m, _ := v.Mail(id); m.State != bus.Stored {
			return false
		}
	}
	return true
}

// Record logs a fact. A fact does not stop being one because the disk is full, so it is offered until the log takes it
// or giveUp ends. delayed, if set, is called when it has had to wait.
func Record[Fact, Reply any](ctx, giveUp context.Context, c *client.Client, route bus.Route[Fact, Reply], fact Fact, delayed func()) (Reply, error) {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		reply, err := client.Call(ctx, c, route, fact)
		if err == nil || ctx.Err() != nil {
			return reply, err
		}
		slog.Error("a fact was not recorded", "subject", route.Subject, "error", err)
		if bus.CodeOf(err) != bus.Failed {
			return reply, err
		}
		if delayed != nil {
			delayed()
		}
		if !service.Sleep(giveUp, nil, pause) {
			return reply, err
		}
	}
}

// Report is Record for what a session saw.
func Report(ctx context.Context, c *client.Client, mailbox string, seen ...bus.Observation) error {
	if len(seen) == 0 {
		return nil
	}
	_, err := Record(ctx, ctx, c, bus.RecordObservations, bus.Observations{Mailbox: mailbox, Seen: seen}, nil)
	return err
}

// stopGrace is how long a stopping daemon waits to learn what came of an attempt that is under way.
const stopGrace = 2 * time.Second

// Lingering gives the context of a Send: it ends after limit, or a moment after parent does.
func Lingering(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), limit)
	stop := context.AfterFunc(parent, func() { time.AfterFunc(stopGrace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
