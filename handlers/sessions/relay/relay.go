package relay

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"supercode/handlers/sessions"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/envelope"
	"supercode/handlers/harness/claude/peer"
	"supercode/projections"
)

// relay is one sender's Claude Code process.
type relay struct {
	door    *Door
	id      string
	who     identity
	process *peer.Process
	started time.Time
	retired chan struct{}
	// turn is full while a send is under way.
	turn chan struct{}
	// marked has the sessions for which there is a transcriptCursor, and goes with the turn.
	marked map[string]bool
	// queuing is held while a send is being logged, which the turn that asks for it may overtake.
	queuing sync.RWMutex

	// The rest is guarded by Door.mu.
	users int
	used  time.Time
	// sends are those of which more may be heard, oldest first.
	sends []send
	// noted is closed once the send that was handed out last is among sends, or has failed.
	noted chan struct{}
	// noting becomes noted when the queued send is handed out.
	noting  chan struct{}
	paces   map[string]pace // by the recipient's socket
	numbers numbering
}

func newRelay(d *Door, who identity) *relay {
	r := &relay{
		door: d, id: bus.RandomHex(8), who: who, retired: make(chan struct{}), turn: make(chan struct{}, 1),
		started: time.Now(), used: time.Now(), noted: make(chan struct{}), paces: map[string]pace{},
		marked: map[string]bool{}, numbers: numbering{},
	}
	close(r.noted)
	return r
}

// send is one SendMessage call that a session's inbox accepted.
type send struct {
	id      string // Claude Code's
	attempt string
	mail    []string
	mailbox string
	socket  string
	process bus.Process
	at      time.Time
	// woke is true if the session was idle, and so read it at once.
	woke bool
}

// last gives its last message, whose fate the others share.
func (s send) last(v *projections.View) projections.Mail {
	m, _ := v.Mail(s.mail[len(s.mail)-1])
	return m
}

// reachable reports whether the process that it went to still has the mailbox.
func (s send) reachable(v *projections.View) bool {
	b, _ := v.Mailbox(s.mailbox)
	return b.Session.State.Live() && b.Session.Process == s.process
}

// holder gives the mailbox of the process that it went to, which may since have lost its name to another session.
func (s send) holder(v *projections.View) projections.Mailbox {
	b, found := v.ByProcess(s.process.PID)
	if !found || b.Session.Process != s.process {
		b, _ = v.Mailbox(s.mailbox)
	}
	return b
}

// remember adds a send, and forgets the same session's earlier ones that are
// settled, except the last that it has read. The caller holds Door.mu.
func (r *relay) remember(v *projections.View, added send) {
	lastRead := ""
	states := map[string]bus.State{}
	for _, s := range r.sends {
		if s.socket == added.socket {
			states[s.id] = s.last(v).State
			if wasRead(states[s.id]) {
				lastRead = s.id
			}
		}
	}
	r.sends = append(slices.DeleteFunc(r.sends, func(s send) bool {
		state, same := states[s.id]
		return same && s.id != lastRead && !state.Unread() && state != bus.Held || s.mail[0] == added.mail[0]
	}), added)
}

func wasRead(state bus.State) bool { return state == bus.Delivered || state == bus.Answered }

// transmit has the relay make the SendMessage call, and says what came of it. The caller has the relay's turn.
func (r *relay) transmit(ctx context.Context, sub sessions.Submission, b projections.Mailbox) bus.Observation {
	d, to := r.door, b.Session
	s := send{
		attempt: sub.Attempt.ID, mail: slices.Concat(sub.Attempt.Repeats, sub.Attempt.Deliveries),
		mailbox: b.ID, socket: to.Socket, process: to.Process, woke: !to.State.InTurn(),
	}
	if err := r.mark(s, to); err != nil {
		return sub.Saw(bus.SawFailed, err.Error())
	}
	noting := make(chan struct{})
	defer close(noting)
	d.mu.Lock()
	r.noting = noting
	d.mu.Unlock()
	// Claude Code takes longer to reach the endpoint than the event does to reach the disk.
	r.queuing.Lock()
	r.process.Begin(len(sub.Text(envelope.Peer, time.Now())))
	_, err := client.Call(ctx, d.Client, bus.QueueRelaySend, bus.RelaySend{
		Relay: r.id, Mailbox: b.ID, To: peer.Address(to.Socket), Mail: s.mail, More: sub.Attempt.More, Attempt: s.attempt,
	})
	r.queuing.Unlock()
	var result peer.Result
	if err == nil {
		result, err = r.process.Result(ctx)
	}
	if !result.Success {
		return r.unsent(ctx, sub, result, err)
	}
	s.id, s.at = result.ID, time.Now()
	_, holding := b.Delivery.Find(func(a bus.Attempt) bool { return a.State == bus.AttemptHeld })
	seen := bus.Observation{Kind: bus.SawAccepted, Attempt: s.attempt, Outcome: bus.Relayed, Contested: holding || barred(to)}
	d.mu.Lock()
	defer d.mu.Unlock()
	r.paces[s.socket] = r.paces[s.socket].spend(s.at)
	_ = d.look(func(v *projections.View) { r.remember(v, s) }) // if the store fails, the daemon is ending
	return seen
}

// unsent says what came of a call that did not succeed. After an error, the relay is of no more use.
func (r *relay) unsent(ctx context.Context, sub sessions.Submission, result peer.Result, err error) bus.Observation {
	d := r.door
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	queued, takeErr := client.Call(ctx, d.Client, bus.TakeRelaySend, r.id)
	switch err = errors.Join(err, takeErr); {
	case err != nil && queued.Relay == "":
		d.discard(r)
		return sub.Saw(bus.SawDoubt, "a relay failed in the middle of a send: "+err.Error())
	case err != nil:
		d.discard(r)
		return sub.Saw(bus.SawFailed, err.Error())
	case result.Throttled():
		d.mu.Lock()
		defer d.mu.Unlock()
		r.paces[sub.Session.Socket] = r.paces[sub.Session.Socket].exhaust(time.Now())
		return paced(sub, refill)
	case result.InDoubt():
		return sub.Saw(bus.SawDoubt, "the session's Claude Code did not answer; it may be suspended")
	}
	return sub.Saw(bus.SawFailed, "the session's Claude Code did not take it: "+result.Message)
}

// Take implements Handler.
func (r *relay) Take(ctx context.Context) (call peer.Call, err error) {
	r.queuing.RLock()
	defer r.queuing.RUnlock()
	d := r.door
	err = d.look(func(v *projections.View) {
		queued, found := v.RelaySend(r.id)
		if !found {
			return
		}
		b, _ := v.Mailbox(queued.Mailbox)
		if attempt, open := b.Delivery.Attempt(queued.Attempt); open {
			call = peer.Call{To: queued.To, Message: sessions.Load(v, b, attempt).Text(envelope.Peer, queued.At)}
		}
	})
	if err != nil || call.To == "" {
		return peer.Call{}, err
	}
	taken, err := client.Call(ctx, d.Client, bus.TakeRelaySend, r.id)
	if err != nil || taken.Relay == "" {
		return peer.Call{}, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	r.noted = r.noting
	return call, nil
}
