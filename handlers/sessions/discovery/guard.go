package discovery

import (
	"cmp"
	"context"
	"slices"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/projections"
)

// Door is a way into sessions, as the mailer defines it.
type Door interface {
	Hand(ctx context.Context, delivery bus.Delivery) error
}

// Guard wraps a door into sessions that the daemon does not host. The door sees
// no mail that the transcript has already, and none that was chosen for a state
// which the session has left. It need record only that mail was handed or held.
func (p *Presence) Guard(door Door) Door { return guarded{p, door} }

type guarded struct {
	*Presence
	door Door
}

func (g guarded) Hand(ctx context.Context, delivery bus.Delivery) error {
	// Waking mail goes in whatever the state, and need not wait for a look at it.
	if delivery.Mode != bus.Wake {
		g.refresh(delivery.Session)
	}
	f := g.follow(delivery.Mailbox)
	if f == nil {
		return g.ctx.Err()
	}
	// While this is held, no Delivered can overtake the door's own receipt, which carries the outcome.
	f.reading.Lock()
	defer service.Signal(f.cued)
	defer f.reading.Unlock()
	if f.retired {
		return bus.ErrStale
	}
	f.verifyLocked()
	if _, err := f.look(); err != nil {
		return err
	}
	stale, err := projections.Look(g.Store, func(v *projections.View) bool { return f.isStale(v, delivery) })
	if err != nil {
		return err
	}
	if stale {
		return bus.ErrStale
	}
	if first := delivery.Messages[0].ID; f.unsure {
		const reason = "the daemon was restarted while handing over mail; it waits until the session is idle, and its transcript shows what arrived"
		return cmp.Or(record(g.Presence, bus.RecordReceipts, []bus.Receipt{{ID: first, State: bus.Waiting, Reason: reason}}), bus.ErrStale)
	}
	for _, m := range delivery.Messages {
		g.noteTried(m.ID)
	}
	return g.door.Hand(ctx, delivery)
}

func (f *follower) isStale(v *projections.View, delivery bus.Delivery) bool {
	b, _ := v.Mailbox(f.id)
	now, planned := b.Session, delivery.Session
	switch {
	case b.ID != f.id || !b.Outside() || now.ID != planned.ID || now.Process != planned.Process || now.ID != f.session.ID:
		return true
	case delivery.Mode == bus.Queue && !now.State.InTurn():
		return true
	case delivery.Mode == bus.AfterTurn && (now.State.InTurn() || len(f.turn.asked) > 0):
		return true
	}
	return slices.ContainsFunc(delivery.Messages, func(message bus.Message) bool {
		m, _ := v.Mail(message.ID)
		return m.State != bus.Stored
	})
}
