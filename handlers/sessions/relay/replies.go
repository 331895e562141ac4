package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/harness/claude/peer"
	"supercode/projections"
)

// proofDelay is how long a reply waits for the transcript to show that the latest mail was read.
const proofDelay = time.Second

// File implements Handler. The hook has each reply once.
func (r *relay) File(ctx context.Context, inbound peer.Inbound) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	r.door.mu.Lock()
	noted := r.noted
	r.used = time.Now()
	r.door.mu.Unlock()
	// What a session says of a send can overtake our own record of it.
	select {
	case <-noted:
	case <-time.After(peer.NoticeDelay):
	}
	var errs []error
	for _, notice := range inbound.Notices {
		errs = append(errs, r.note(ctx, notice))
	}
	for _, reply := range inbound.Replies {
		errs = append(errs, r.file(ctx, reply))
	}
	r.door.backlog.flush(ctx, r.door.Client) // Door.keep tries the rest again
	r.door.mu.Lock()
	defer r.door.mu.Unlock()
	r.door.free()
	return errors.Join(errs...)
}

// file adds a reply to the backlog, as mail to the relay's sender.
func (r *relay) file(ctx context.Context, reply peer.Reply) error {
	d := r.door
	d.mu.Lock()
	sends := slices.DeleteFunc(slices.Clone(r.sends), func(s send) bool { return s.socket != reply.Socket })
	d.mu.Unlock()
	author, heading, err := r.address(ctx, reply, sends)
	if err != nil {
		return fmt.Errorf("a reply from %s to %s: %w", reply.Name, r.who.name, err)
	}
	d.mu.Lock()
	parts := r.numbers.parts(r.id, author.Session.ID, reply.Body)
	d.mu.Unlock()
	d.backlog.add(filing{bus.Filed{From: author.ID, Send: heading}, reply.Name}, parts)
	return nil
}

// address says whom a reply is from and what it answers. sends are the relay's to that session.
func (r *relay) address(ctx context.Context, reply peer.Reply, sends []send) (author projections.Mailbox, heading bus.Send, err error) {
	d := r.door
	if len(sends) == 0 {
		return r.addressUnprompted(reply)
	}
	if err := d.look(func(v *projections.View) { author = sends[len(sends)-1].holder(v) }); err != nil {
		return author, heading, err
	}
	proving, cancel := context.WithTimeout(context.WithoutCancel(ctx), proofDelay)
	defer cancel()
	err = d.Cues.Until(proving, author.ID, func() (sure bool, err error) {
		err = d.look(func(v *projections.View) { heading.ReplyTo, sure = r.answered(v, author.ID, sends) })
		return sure, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return author, heading, err
}

// answered gives the message that a session's reply is to: the sender's open
// ask, or else its latest that the session has read. A reply proves that its
// message was read, so one that still waits for the model's next step is not
// chosen; but its proof may only be late, and then sure is false.
func (r *relay) answered(v *projections.View, mailbox string, sends []send) (id string, sure bool) {
	sender, _ := v.Mailbox(r.who.sender)
	// Of several open asks, it is the one that the running turn works on, or else the oldest.
	b, _ := v.Mailbox(mailbox)
	for ask := range v.Each(projections.Asked(mailbox)) {
		if asker, _ := v.Mailbox(ask.FromMailbox); ask.FromMailbox != r.who.sender && (asker.ID == "" || asker.ID != sender.ID) {
			continue
		}
		if slices.ContainsFunc(b.Delivery.Causes, func(c bus.Cause) bool { return slices.Contains(c.Tasks, ask.ID) }) {
			return ask.ID, b.Turn != nil
		}
		id = cmp.Or(id, ask.ID)
	}
	if id != "" {
		return id, b.Turn != nil && b.Delivery.Heard
	}
	sure = true
	for i, s := range slices.Backward(sends) {
		m := s.last(v)
		if wasRead(m.State) || m.State == bus.Handed && s.woke {
			return m.ID, sure
		}
		// Without any, the session would not know this address.
		if sure = sure && m.State != bus.Handed; i == 0 {
			id = m.ID
		}
	}
	return id, sure
}

// addressUnprompted is address for a session that was given the relay's address by another.
func (r *relay) addressUnprompted(reply peer.Reply) (author projections.Mailbox, heading bus.Send, err error) {
	r.door.mu.Lock()
	defer r.door.mu.Unlock()
	err = r.door.look(func(v *projections.View) {
		if len(r.sends) > 0 {
			heading.To = r.sends[len(r.sends)-1].last(v).From
		}
		if b, found := v.ByProcess(peer.PID(reply.Socket)); found {
			author = b
		}
	})
	return author, heading, err
}
