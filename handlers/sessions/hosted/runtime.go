package hosted

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/handlers/sessions"
	"supercode/handlers/sessions/keeper"
	"supercode/projections"
)

// callLimit bounds one call to a live harness.
const callLimit = 30 * time.Second

// state is where a runtime is in its life.
type state string

const (
	stopped      state = "stopped"      // it has no process
	starting     state = "starting"     // its process is not yet ready, or its conversation not yet searched
	idle         state = "idle"         // it takes any input
	busy         state = "busy"         // a turn runs, or an input is about to start one
	interrupting state = "interrupting" // it takes no input until the turn has ended
	stopping     state = "stopping"     // its process is being ended, and its last events read
)

// transitions gives the states that can follow each.
var transitions = map[state][]state{
	stopped:      {starting},
	starting:     {idle, stopping, stopped},
	idle:         {busy, stopping},
	busy:         {idle, interrupting, stopping},
	interrupting: {idle, busy, stopping},
	stopping:     {stopped},
}

// runtime is one agent's process, and the goroutine that owns it.
type runtime struct {
	*Options
	life  *lifetime
	id    string
	tasks chan func()
	// ctx ends when the daemon begins to shut down and, by dismiss, when the agent is deleted.
	ctx     context.Context
	dismiss context.CancelCauseFunc

	// Other goroutines use these.
	pins         pins
	abortStart   atomic.Pointer[context.CancelFunc]
	capabilities atomic.Pointer[bus.Capabilities]
	kept         atomic.Pointer[keeper.Conn] // conn

	state state
	since time.Time // when it came to state
	// left is closed when it leaves that state.
	left chan struct{}

	conn  *keeper.Conn   // nil while stopped
	route envelope.Route // how it can answer mail
	lease *lease         // nil unless `open` has its session
	// launched is its environment, if its harness keeps launch records.
	launched map[string]string

	// logged is the cursor up to which an earlier daemon reported the keeper's events, and backlog that of the last one before the claim.
	logged, backlog int64
	// received is the cursor of the last event that it took in.
	received int64

	// submitted is what the harness has accepted but not yet taken.
	submitted []input
	output    output
	observer  sessions.Observer
	approvals map[string]request
	// active is when the harness last did anything, and silent is true once the machine has been told of that.
	active time.Time
	silent bool
}

func (r *runtime) enter(next state) {
	if next == r.state {
		return
	}
	if !slices.Contains(transitions[r.state], next) {
		panic(fmt.Sprintf("a runtime that is %s cannot become %s", r.state, next))
	}
	close(r.left)
	r.state, r.since, r.left = next, time.Now(), make(chan struct{})
}

// inTurn reports whether a turn runs, or is about to.
func (r *runtime) inTurn() bool { return r.state == busy || r.state == interrupting }

// followTurn moves between idle and busy, as the harness has. An interrupt is over when the turn has ended.
func (r *runtime) followTurn(ended bool) {
	switch working := r.output.turn != nil || len(r.submitted) > 0; {
	case r.state != idle && !r.inTurn():
	case !working:
		r.enter(idle)
	case r.state == idle || ended:
		r.enter(busy)
	}
}

func (r *runtime) run() {
	timer := time.NewTimer(0)
	timer.Stop()
	defer r.shutDown()
	for timed := r.left; !r.life.leaving.Load(); {
		var events <-chan harness.Event
		if r.conn != nil {
			events = r.conn.Events()
		}
		select {
		case <-r.ctx.Done():
			return
		case event, open := <-events:
			r.receive(event, open)
		case task := <-r.tasks:
			r.drain()
			task()
		case <-timer.C:
			timer.Reset(r.tick())
		}
		r.renew()
		if timed != r.left {
			timed = r.left
			timer.Reset(r.period())
		}
		if r.state == stopped {
			timer.Stop()
		}
	}
}

func (r *runtime) shutDown() {
	switch {
	case r.conn == nil:
	case r.life.leaving.Load():
		if r.inTurn() {
			r.showLife()
		}
		r.conn.Detach()
	default:
		r.end(bus.EndSuspended, "the daemon stopped")
	}
}

// period is how long it may stay in its state before tick must look at it.
func (r *runtime) period() time.Duration {
	switch r.state {
	case busy:
		return min(signOfLife, r.StallAfter)
	case interrupting:
		return interruptLimit
	}
	return r.IdleTimeout
}

// tick does what is due in a state that has lasted, and gives when to look again.
func (r *runtime) tick() time.Duration {
	switch r.state {
	case busy:
		r.showLife()
		if !r.silent && time.Since(r.active) >= r.StallAfter {
			r.silent = true
			r.report(r.observer.Silence(r.active))
		}
	case interrupting:
		r.end(bus.EndStopped, "its harness did not obey an interrupt")
	case idle:
		if wait := r.pins.hold(r.IdleTimeout); wait > 0 {
			return wait
		}
		if r.isNeeded() {
			break
		}
		if r.drain(); r.state == idle {
			r.end(bus.EndStopped, "it was idle for "+r.IdleTimeout.String())
		}
	}
	return r.period()
}

// isNeeded reports whether an idle runtime has something that its end would cut off.
func (r *runtime) isNeeded() bool {
	needed, err := projections.Look(r.Store, func(v *projections.View) bool {
		b, _ := v.Mailbox(r.id)
		return delivery.Needed(v, b)
	})
	ctx, cancel := context.WithTimeout(r.ctx, callLimit)
	defer cancel()
	return needed || err != nil || r.conn.Background(ctx)
}

func (r *runtime) mailbox() (projections.Mailbox, error) { return r.Store.Mailbox(r.id) }

// report tells the delivery machine what was seen. A turn that the machine ends without the harness gets its end in the output too.
func (r *runtime) report(seen ...bus.Observation) {
	cursor := r.output.cursor
	defer func() { r.output.cursor = cursor }()
	observed := record(r, bus.RecordObservations, bus.Observations{Mailbox: r.id, Seen: seen})
	for _, end := range observed.Ended {
		if !slices.ContainsFunc(seen, func(o bus.Observation) bool { return o.Kind == bus.SawTurnEnd }) {
			r.output.cursor = 0 // a replay reports nothing twice, and so would not give this
			r.output.endTurn(end)
		}
	}
}

// reportEvent reports what an event with that cursor shows, unless an earlier daemon has.
func (r *runtime) reportEvent(cursor int64, seen bus.Observation) {
	if cursor > r.logged {
		seen.Kept = cursor
		r.report(seen)
	}
}

// record logs a fact, or gives up when the daemon does. Nothing can be done about that here: the next daemon starts from the log.
func record[Fact, Reply any](r *runtime, route bus.Route[Fact, Reply], fact Fact) Reply {
	reply, _ := sessions.Record(r.life.recording, r.life.serving, r.Client, route, fact, r.life.delay)
	return reply
}
