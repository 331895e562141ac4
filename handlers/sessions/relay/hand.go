package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness/claude"
	"supercode/handlers/harness/claude/peer"
	"supercode/projections"
)

const (
	// sendTimeout bounds a send, with the start of its relay.
	sendTimeout = 45 * time.Second
	// stopGrace is how long a stopping daemon waits to learn whether a send under way was made.
	stopGrace = 2 * time.Second
	// maxUnread leaves some of a session's inbox for peers that are not ours.
	maxUnread = peer.MaxUnread - 10
	// wakeTime bounds how long a session that was woken takes to be seen as busy.
	wakeTime = 3 * time.Second
	// untilCued is the wait for something whose event will cue the mailer.
	untilCued = time.Hour
)

// parcel is one sender's part of a delivery, which goes as one SendMessage.
type parcel struct {
	who  identity
	mail []string
	size int
	more int
}

// split gives a parcel for each sender, in the order of their first messages.
func split(delivery bus.Delivery, machine string) (parcels []parcel) {
	for _, m := range delivery.Messages {
		i := slices.IndexFunc(parcels, func(p parcel) bool { return p.who.sender == m.FromMailbox })
		if i < 0 {
			i, parcels = len(parcels), append(parcels, parcel{})
		}
		// A sender that was renamed goes by its latest name.
		p := &parcels[i]
		p.who, p.mail, p.size = identify(m, machine, delivery.Session), append(p.mail, m.ID), p.size+envelope.Size(m, len(m.Body))
	}
	parcels[len(parcels)-1].more = delivery.More
	return parcels
}

// delay is why a parcel must wait, and for how long at most.
type delay struct {
	reason string
	wait   time.Duration
}

// Hand implements mailer.Door.
func (d *Door) Hand(ctx context.Context, delivery bus.Delivery) error {
	if delivery.Session.Socket == "" {
		return errors.New("the session has no messaging socket; restart it without --bare")
	}
	machine, err := projections.Look(d.Store, func(v *projections.View) string { return v.Machine().Name })
	if err != nil {
		return err
	}
	parcels := split(delivery, machine)
	// The relays start together, so that the last sender's mail is not far behind the first's.
	d.mu.Lock()
	for _, p := range parcels {
		_, _ = d.find(p.who, delivery.Session) // acquire reports a failure
	}
	d.mu.Unlock()

	var later bus.Later
	begun := false
	for _, p := range parcels {
		held, err := d.handParcel(ctx, delivery, p, begun)
		switch {
		case err != nil && begun:
			// The mailer would count the fault against mail that has gone, and take it back.
			return errors.Join(d.record(ctx, p.mail, bus.Receipt{State: bus.Waiting, Reason: err.Error(), Fault: true}), bus.ErrStale)
		case err != nil:
			return err
		case held == nil:
			begun = true
			continue
		}
		if err := d.postpone(ctx, p, held.reason); err != nil {
			return err
		}
		later = min(cmp.Or(later, bus.Later(held.wait)), bus.Later(held.wait))
	}
	if later != 0 {
		return later
	}
	return nil
}

// handParcel sends a parcel, or says why it must wait. begun is true if some of the delivery has gone already.
func (d *Door) handParcel(parent context.Context, delivery bus.Delivery, p parcel, begun bool) (*delay, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), sendTimeout)
	defer cancel()
	defer context.AfterFunc(parent, func() { time.AfterFunc(stopGrace, cancel) })()

	to := delivery.Session
	r, err := d.acquire(ctx, p.who, to)
	if err != nil {
		return nil, err
	}
	defer d.release(r)
	if held, err := d.delay(r, delivery, begun); held != nil || err != nil {
		return held, err
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("the relay %s is busy: %w", p.who.name, ctx.Err())
	}
	if err := r.process.Ready(ctx); err != nil {
		return nil, d.discard(r, err)
	}
	// Getting ready may have taken long enough for a turn to begin or end.
	var now projections.Mailbox
	holding := false
	err = d.look(func(v *projections.View) {
		now, _ = v.Mailbox(delivery.Mailbox)
		for m := range v.Each(projections.Held(now.ID)) {
			if holding = m.Last().Guard == bus.RecipientGuard; holding {
				break
			}
		}
	})
	if err := cmp.Or(parent.Err(), err); err != nil {
		return nil, err
	}
	busy := now.State().InTurn()
	if !begun && (!now.Session.State.Live() || now.Session.Process != to.Process ||
		delivery.Mode == bus.Queue && !busy || delivery.Mode == bus.AfterTurn && busy) {
		return nil, bus.ErrStale
	}

	s := send{mail: p.mail, mailbox: delivery.Mailbox, socket: to.Socket, process: to.Process, woke: !busy && !begun, contested: holding || barred(to)}
	if err := r.mark(s, now.Session); err != nil {
		return nil, err
	}
	result, err := r.transmit(ctx, p, s)
	switch {
	case err != nil:
		return nil, d.discard(r, err)
	case result.Throttled():
		d.mu.Lock()
		defer d.mu.Unlock()
		r.paces[to.Socket] = r.paces[to.Socket].exhaust(time.Now())
		return &delay{pacedReason, refill}, nil
	case !result.Success:
		return nil, errors.New("the session's Claude Code did not take it: " + result.Message)
	}
	return nil, nil
}

// barred reports whether a session's settings or arguments say that it will hold or refuse mail.
func barred(session bus.Session) bool {
	process, running := proc.Describe(session.Process.PID)
	return running && claude.BarrierOf(session.Home, session.Cwd, process.Args()) != ""
}

// discard retires a relay that has failed, so that the next attempt has a new one.
func (d *Door) discard(r *relay, err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.retire(r)
	return err
}

const pacedReason = "Claude Code limits bursts of messages; it goes in a few seconds, together with the sender's other mail"

// delay says why r may not send to the session now. Staying inside Claude Code's
// limits is what keeps the order: a drop is reported only after later sends have passed it.
func (d *Door) delay(r *relay, delivery bus.Delivery, begun bool) (held *delay, err error) {
	now, socket := time.Now(), delivery.Session.Socket
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range delivery.Messages {
		failed, doubted := d.doubts[m.ID]
		if !doubted {
			continue
		}
		// Only the transcript can say whether to send it again, and only once the session has rested.
		wait := wakeTime - min(now.Sub(failed), now.Sub(delivery.Session.Since))
		if delivery.Session.State.InTurn() {
			wait = untilCued
		}
		if wait > 0 {
			return &delay{"a relay failed in the middle of a send; mail waits until the session is idle, so that none arrives twice", wait}, nil
		}
		delete(d.doubts, m.ID)
	}
	if wait := r.paces[socket].wait(now); wait > 0 {
		return &delay{pacedReason, wait}, nil
	}
	err = d.look(func(v *projections.View) {
		ownTurn := delivery.Mode == bus.AfterTurn && !begun
		if handed := v.Handed(delivery.Mailbox); handed == 0 || handed < maxUnread && !ownTurn {
			return
		}
		unread := 0
		for _, other := range d.relays {
			for _, s := range other.sends {
				if s.socket != socket || s.last(v).State != bus.Handed {
					continue
				}
				unread++
				if wait := s.at.Add(wakeTime).Sub(now); ownTurn && wait > 0 {
					held = &delay{"it waits for the turn that earlier mail is starting", wait}
				}
			}
		}
		if unread >= maxUnread {
			held = &delay{"the session has as many unread messages as Claude Code keeps; it goes once the model has read some", untilCued}
		}
	})
	return held, err
}

// postpone tells the senders of a parcel why it waits. The reason for a failed attempt is left to stand.
func (d *Door) postpone(ctx context.Context, p parcel, reason string) error {
	var untold []string
	err := d.look(func(v *projections.View) {
		for _, id := range p.mail {
			if m, _ := v.Mail(id); m.State == bus.Stored && m.Last().Reason != reason && !m.Last().Fault {
				untold = append(untold, id)
			}
		}
	})
	return cmp.Or(err, d.record(ctx, untold, bus.Receipt{State: bus.Waiting, Reason: reason, Paced: true}))
}
