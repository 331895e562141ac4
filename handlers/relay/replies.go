package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/handlers/harness/claude"
	"supercode/handlers/harness/claude/peer"
	"supercode/projections"
)

// proofDelay is how long a reply waits for the transcript to show that the latest mail was read.
const proofDelay = time.Second

// File implements Desk. The hook is the only source that has every reply, and it has each one once.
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
	r.door.mu.Lock()
	defer r.door.mu.Unlock()
	r.door.free()
	return errors.Join(errs...)
}

// file stores a reply as mail to the relay's sender.
func (r *relay) file(ctx context.Context, reply peer.Reply) error {
	d := r.door
	d.mu.Lock()
	sends := slices.DeleteFunc(slices.Clone(r.sends), func(s send) bool { return s.socket != reply.Socket })
	d.mu.Unlock()
	filed, err := r.address(ctx, reply, sends)
	if err == nil {
		err = d.store(ctx, filed, reply.Body)
	}
	if err != nil {
		return fmt.Errorf("a reply from %s to %s: %w", reply.Name, r.who.name, err)
	}
	return nil
}

// store files a reply, in several parts if it is longer than a body may be.
func (d *Door) store(ctx context.Context, filed bus.Filed, body string) (err error) {
	for rest := body; rest != "" && err == nil; rest = rest[len(filed.Send.Body):] {
		if filed.Send.Body = bus.Clip(rest, bus.MaxBody); strings.TrimSpace(filed.Send.Body) != "" {
			_, err = client.Call(ctx, d.Client, bus.RecordMail, filed)
		}
	}
	return err
}

// address says whom a reply is from and what it answers. sends are the relay's to that session.
func (r *relay) address(ctx context.Context, reply peer.Reply, sends []send) (filed bus.Filed, err error) {
	d := r.door
	if len(sends) == 0 {
		return r.addressUnprompted(ctx, reply)
	}
	var to projections.Mailbox
	if err := d.look(func(v *projections.View) { to = sends[len(sends)-1].holder(v) }); err != nil {
		return filed, err
	}
	filed.From = to.ID
	proving, cancel := context.WithTimeout(context.WithoutCancel(ctx), proofDelay)
	defer cancel()
	err = d.Cues.Until(proving, to.ID, func() (sure bool, err error) {
		err = d.look(func(v *projections.View) { filed.Send.ReplyTo, sure = r.answered(v, to.ID, sends) })
		return sure, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return filed, nil
	}
	return filed, err
}

// answered gives the message that a session's reply is to: the sender's open
// ask, or else its latest that the session has read. A reply proves that its
// message was read, so one that still waits for the model's next step is not
// chosen; but its proof may only be late, and then sure is false.
func (r *relay) answered(v *projections.View, mailbox string, sends []send) (id string, sure bool) {
	sender, _ := v.Mailbox(r.who.sender)
	for ask := range v.Each(projections.Asked(mailbox)) {
		if asker, _ := v.Mailbox(ask.FromMailbox); ask.FromMailbox == r.who.sender || asker.ID != "" && asker.ID == sender.ID {
			return ask.ID, true
		}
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
func (r *relay) addressUnprompted(ctx context.Context, reply peer.Reply) (filed bus.Filed, err error) {
	d := r.door
	d.mu.Lock()
	err = d.look(func(v *projections.View) {
		if len(r.sends) > 0 {
			filed.Send.To = r.sends[len(r.sends)-1].last(v).From
		}
		if b, found := v.ByProcess(peer.PID(reply.Socket)); found {
			filed.From = b.ID
		}
	})
	d.mu.Unlock()
	if filed.From != "" || err != nil {
		return filed, err
	}
	// All that is known of it is its name. It gets a mailbox, so that its words are kept.
	session := bus.Session{Harness: claude.Name, ID: "unlisted-" + bus.RandomHex(4), Name: reply.Name, Door: bus.InboxDoor, State: bus.Idle}
	stranger, err := client.Call(ctx, d.Client, bus.RecordSession, bus.Sighting{Session: session})
	if err == nil {
		filed.From, session.State = stranger.ID, bus.Departed
		_, err = client.Call(ctx, d.Client, bus.RecordSession, bus.Sighting{Mailbox: stranger.ID, Session: session})
	}
	return filed, err
}
