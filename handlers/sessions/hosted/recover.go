package hosted

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/projections"
)

const (
	// resumeWithin is how long after it was cut short a turn is still worth resuming.
	resumeWithin = 10 * time.Minute

	resumeNotice = "supercode: your last turn was cut short by a restart. Check what was done, then carry on."
)

// Recover ends what an earlier daemon left running, takes back the mail that it
// had handed over, and sets about resuming the turns that it cut short.
func (h *Host) Recover(ctx context.Context) error {
	boxes, err := projections.Query(h.Store, func(v *projections.View) ([]projections.Mailbox, error) {
		return slices.DeleteFunc(v.Mailboxes(), func(b projections.Mailbox) bool {
			return !b.Running() && b.Turn == nil && len(handed(v, b)) == 0 && !h.hasLease(b.ID)
		}), nil
	})
	err = errors.Join(err, attachment.Sweep(h.Home))
	recovered := make(chan struct{}, len(boxes))
	for _, b := range boxes {
		r := h.runtime(b.ID)
		r.tasks <- func() {
			r.clearUp(b)
			if h.Restored && b.Turn != nil {
				r.abandon(*b.Turn, "it was running when the backup was made, and that has been restored")
				b.Turn = nil
			}
			r.recoverLease()
			recovered <- struct{}{}
			if b.Turn == nil && (r.lease == nil || !r.lease.Shared) {
				return
			}
			if err := r.start(); bus.CodeOf(err) == bus.Busy && b.Turn != nil {
				r.abandon(*b.Turn, "it was cut short by a restart")
			}
		}
	}
	for range boxes {
		select {
		case <-recovered:
		case <-ctx.Done(): // the writer may have ended, and would never answer
			return ctx.Err()
		case <-h.stalled: // reads must not wait for room, and an agent's mail waits behind its recovery anyway
		}
	}
	return err
}

// handed gives the mail that b's runtime had accepted but not shown to its model.
func handed(v *projections.View, b projections.Mailbox) (mail []string) {
	if !b.Hosted() || v.Handed(b.ID) == 0 {
		return nil
	}
	for m := range v.Each(projections.Unread(b.ID)) {
		if m.State == bus.Handed && m.Last().Door == bus.RuntimeDoor {
			mail = append(mail, m.ID)
		}
	}
	return mail
}

func (r *runtime) clearUp(b projections.Mailbox) {
	const why = "the daemon was restarted"
	if b.Running() {
		if !r.Restored {
			proc.End(b.Session.Guardian)
			proc.End(b.Session.Process)
		}
		r.recordStopped(why)
		r.emit(bus.Output{Kind: bus.RuntimeEnded, Text: why})
	}
	mail, err := projections.Look(r.Store, func(v *projections.View) []string { return handed(v, b) })
	if err != nil {
		slog.Error("handed mail could not be listed", "agent", r.id, "error", err)
	}
	r.giveBack(mail, why, false)
}

// doubts is what a conversation must be searched for before it is given more.
type doubts struct {
	stored []string // it may have arrived, with no receipt to show for it
	taken  []string // it was echoed in a turn that was cut short, and may not have been kept
	// unsaved was delivered for good, not long before the harness ended. offset is before all three.
	unsaved []string
	offset  int64
}

// search gives those that the resumed conversation holds.
func (r *runtime) search(ctx context.Context, d doubts) (map[string]bool, error) {
	present, err := r.recall(ctx, d.offset)
	// An offset can outlive the end of its transcript, or the session itself.
	if err == nil && d.offset > 0 && slices.ContainsFunc(slices.Concat(d.taken, d.unsaved), func(id string) bool { return !present[id] }) {
		return r.recall(ctx, 0)
	}
	return present, err
}

// reconcile makes the log agree with the conversation that has just been
// resumed, so that every message is in it once, and carries on what was cut short.
func (r *runtime) reconcile(ctx context.Context, b projections.Mailbox) error {
	d, err := projections.Query(r.Store, func(v *projections.View) (d doubts, _ error) {
		for _, id := range v.IDs(projections.Unread(b.ID), 0) {
			d.stored = append(d.stored, id)
		}
		for m := range v.Each(projections.Taken(b.ID)) {
			if m.State == bus.Delivered {
				d.taken = append(d.taken, m.ID)
			}
		}
		// An agent that cannot resume starts afresh every time.
		if d.offset = b.Session.Offset; r.conn.Capabilities().Resume {
			d.unsaved, d.offset = settledUnsaved(v, b)
		}
		return d, nil
	})
	if err != nil {
		return err
	}
	present := map[string]bool{}
	continued := b.Session.ID == r.conn.Session().ID
	if continued && len(d.stored)+len(d.taken)+len(d.unsaved) > 0 {
		if present, err = r.search(ctx, d); err != nil {
			return fmt.Errorf("its transcript cannot be read: %w", err)
		}
		// What is on disk need not be searched for at the next start. The rest waits out saveLag.
		if home.Sync(r.conn.Session().Transcript) == nil {
			r.lost.searched = time.Now()
		}
	}
	r.lost.mail = slices.DeleteFunc(d.unsaved, func(id string) bool { return present[id] })
	found := slices.DeleteFunc(d.stored, func(id string) bool { return !present[id] })
	lost := slices.DeleteFunc(slices.Clone(d.taken), func(id string) bool { return present[id] })
	r.giveBack(lost, "the harness was ended before it had kept the message", false)

	if cut := b.Turn; cut != nil {
		switch {
		case len(lost) > 0 && len(lost) == len(d.taken) && !cut.ByPerson && !cut.Resumed:
			// Nothing of the turn is left, and its mail will start it afresh.
			r.turn = &turn{Turn: *cut}
			r.endTurn(bus.Turn{Status: bus.TurnInterrupted})
		case !continued:
			r.abandon(*cut, "it was cut short by a restart, and the harness had not kept its session")
		case cut.Resumed:
			r.abandon(*cut, "it was cut short by a restart for the second time")
		case r.sinceLife() > resumeWithin:
			r.abandon(*cut, "it was cut short, and the daemon stayed away for more than "+resumeWithin.String())
		default:
			r.resuming = &bus.Turn{ID: cut.ID, Resumed: true}
		}
	}
	if r.resuming == nil && len(found) == 0 {
		return nil
	}
	// What was found is in the conversation, but no model may have read it yet.
	defer r.revise()
	return r.submit(&input{Input: harness.Input{Text: resumeNotice}, mail: found, recalled: true})
}

// abandon fails a turn that the log still has open, which tells its askers.
func (r *runtime) abandon(cut bus.Turn, why string) {
	r.turn = &turn{Turn: cut}
	r.endTurn(bus.Turn{Status: bus.TurnFailed, Error: why})
}
