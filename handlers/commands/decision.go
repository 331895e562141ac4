package commands

import (
	"context"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// situation is all that a decision may depend on. Its View includes the
// commands ahead of this one, but not this one's own events.
type situation struct {
	*projections.View
	caller bus.Caller
	now    time.Time
	config home.Config
	// listening reports whether some client subscribes to a subject.
	listening func(subject string) bool
}

func (s situation) world() delivery.World {
	return delivery.World{View: s.View, Now: s.now, Claimed: func(ask string) bool { return s.listening(bus.AnswerClaim(ask)) }}
}

func (s situation) ledger() *delivery.Ledger { return delivery.NewLedger(s.View, s.now) }

// decision is a command's events, of which every prefix is a valid state, and
// how to read its reply from a view that includes them.
type decision[Reply any] struct {
	events []bus.Event
	reply  func(*projections.View) Reply // nil gives the zero Reply
	// steps give further events, each from a view that includes those before it.
	steps []func(situation) []bus.Event
	// whole has the events and those of the steps stored all or not at all, so no prefix need be valid.
	whole bool
}

// decider is a pure function from a command to its decision, or to a refusal that stores nothing.
type decider[Command, Reply any] func(situation, Command) (decision[Reply], error)

func always[Reply any](reply Reply) func(*projections.View) Reply {
	return func(*projections.View) Reply { return reply }
}

func identityOf(mailbox string) func(*projections.View) bus.Identity {
	return func(v *projections.View) bus.Identity {
		b, _ := v.Mailbox(mailbox)
		return v.Identity(b)
	}
}

// newJob gives a command's job, and where its reply will be.
func newJob[Command, Reply any](caller bus.Caller, decide decider[Command, Reply], command Command) (*job, *Reply) {
	reply := new(Reply)
	return &job{caller: caller, done: make(chan struct{}), decide: func(s situation) (decision[bus.None], error) {
		d, err := decide(s, command)
		return decision[bus.None]{events: d.events, steps: d.steps, whole: d.whole, reply: func(v *projections.View) (none bus.None) {
			if d.reply != nil {
				*reply = d.reply(v)
			}
			return none
		}}, err
	}}, reply
}

// submit queues a command, and gives the function that waits until it is on disk.
func submit[Command, Reply any](ctx context.Context, w *Writer, caller bus.Caller, decide decider[Command, Reply], command Command) func() (Reply, error) {
	j, reply := newJob(caller, decide, command)
	select {
	case w.jobs <- j:
	case <-ctx.Done():
	}
	return func() (none Reply, _ error) {
		select {
		case <-j.done:
			return *reply, j.err
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}
