package hosted

import (
	"context"
	"sync/atomic"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
	"supercode/projections"
)

// callLimit bounds one call to a live harness.
const callLimit = 30 * time.Second

// runtime is one agent's process, and the goroutine that owns it.
type runtime struct {
	*Host
	id    string
	tasks chan func()
	// ctx stands in for the Host's, and also ends, by dismiss, when the agent is deleted.
	ctx     context.Context
	dismiss context.CancelCauseFunc

	// Other goroutines use these.
	pins         atomic.Int32
	unpinned     atomic.Pointer[time.Time]
	abortStart   atomic.Pointer[context.CancelFunc]
	capabilities atomic.Pointer[bus.Capabilities]

	conn    harness.Conn   // nil while stopped
	route   envelope.Route // how it can answer mail
	turn    *turn
	thought thought
	lease   *lease // nil unless `open` has its session
	// launched is its environment, if its harness keeps launch records.
	launched map[string]string
	// resuming is the turn that the next one continues.
	resuming *bus.Turn
	// submitted is what the harness has accepted but not yet taken, and waiting what it has not been given.
	submitted, waiting []*input
	approvals          map[string]request
	lost               reminders
	// revised is the log's position when mail last went back to Stored, or turned out to have arrived.
	revised uint64
	// interrupting and closing are true while those are under way.
	interrupting, closing bool
}

// turn is the running turn.
type turn struct {
	bus.Turn
	inputs []string
	// silent is true from TurnBegan to the first TurnEngaged.
	silent bool
	// reminded is true if it was given mail that the conversation had lost.
	reminded bool
	// unproven is the mail that the harness has echoed since the model was last heard.
	unproven []string
	// dropped is the inputs that the harness has let go. They are given back, or refused, when the turn ends and says why.
	dropped []*input
	// timed is when each running tool began, by its id.
	timed map[string]time.Time
}

// input is one text for the harness.
type input struct {
	harness.Input
	mail    []string // the messages that it carries
	asks    []string // those of them that await an answer
	again   []string // the lost messages that it repeats
	person  bool
	outcome bus.Outcome
	// recalled is true of a notice that stands for mail which the conversation holds already.
	recalled bool
}

func (r *runtime) busy() bool { return r.turn != nil || len(r.submitted) > 0 }

func (r *runtime) run() {
	// One timer serves both: the sign of life during a turn, and the idle limit outside one.
	timer := time.NewTimer(0)
	timer.Stop()
	for wasBusy, wasLive := false, false; ; {
		var events <-chan harness.Event
		if r.conn != nil {
			events = r.conn.Events()
		}
		pause := time.Duration(0)
		select {
		case <-r.ctx.Done():
			r.suspend()
			return
		case event, open := <-events:
			r.receive(event, open)
		case task := <-r.tasks:
			r.drain()
			task()
			wasLive = wasLive && r.busy()
		case <-timer.C:
			pause = r.tick()
		}
		r.advance()
		r.remindTurn()
		switch busy := r.busy(); {
		case r.conn == nil:
			timer.Stop()
		case busy && (!wasBusy || pause > 0):
			timer.Reset(signOfLife)
		case !busy && (wasBusy || !wasLive):
			timer.Reset(r.IdleTimeout)
		case pause > 0:
			timer.Reset(pause)
		}
		wasBusy, wasLive = r.busy(), r.conn != nil
	}
}

// tick stops a runtime that nobody needs, or else gives when to ask again.
func (r *runtime) tick() time.Duration {
	if r.busy() {
		r.showLife()
		return signOfLife
	}
	if unpinned := r.unpinned.Load(); unpinned != nil && time.Since(*unpinned) < r.IdleTimeout {
		return r.IdleTimeout - time.Since(*unpinned)
	}
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	if r.pins.Load() > 0 || r.conn.Background(ctx) {
		return r.IdleTimeout
	}
	if r.drain(); !r.busy() {
		r.stop("it was idle for " + r.IdleTimeout.String())
	}
	return r.IdleTimeout
}

// drain takes in what the harness has said so far.
func (r *runtime) drain() {
	// A harness that never pauses must not keep a task waiting for ever.
	for n := 0; r.conn != nil && n < 1000; n++ {
		select {
		case event, open := <-r.conn.Events():
			r.receive(event, open)
		default:
			return
		}
	}
}

func (r *runtime) mailbox() (projections.Mailbox, error) {
	return r.Store.Mailbox(r.id)
}
