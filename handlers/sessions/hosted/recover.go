package hosted

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/bus/sys/proc"
	"supercode/handlers/sessions/keeper"
	"supercode/projections"
)

// slowRecovery is how long the daemon's start waits for its keepers. A slower one holds up only its own agent.
const slowRecovery = 3 * time.Second

// Recover claims the keepers that an earlier daemon left. Whatever else that left running it ends, and reports
// that end. The machine then has the turns resumed that were cut short.
func (h *Host) Recover(ctx context.Context) error {
	var images []bus.Image
	kept := keeper.List(h.Home)
	boxes, err := projections.Look(h.Store, func(v *projections.View) []projections.Mailbox {
		return slices.DeleteFunc(v.Mailboxes(), func(b projections.Mailbox) bool {
			if !b.Hosted() {
				return true
			}
			for _, list := range []projections.List{projections.Inputs(b.ID), projections.Taken(b.ID)} {
				for input := range v.Each(list) {
					images = append(images, input.Images...)
					h.keepImages(b.ID, input.ID, input.Images)
				}
			}
			return !wasLeftRunning(b) && !slices.Contains(kept, b.ID) && !hasLease(h.Home, b.ID)
		})
	})
	err = errors.Join(err, attachment.Sweep(h.Home, images), h.followInputs())
	for _, mailbox := range kept {
		if !slices.ContainsFunc(boxes, func(b projections.Mailbox) bool { return b.ID == mailbox }) {
			err = errors.Join(err, keeper.End(h.Home, mailbox))
		}
	}
	recovered := make(chan struct{}, len(boxes))
	for _, b := range boxes {
		r := h.runtime(b.ID)
		task := func() {
			if !r.claim(b) {
				r.clearUp(b)
			}
			r.recoverLease()
			recovered <- struct{}{}
			if r.lease != nil && r.lease.Shared {
				_ = r.start() // which reports its failure
			}
		}
		select {
		case r.tasks <- task:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var slow <-chan time.Time
	if !h.Restored { // or the note of the restore would go before it had been acted on
		slow = time.After(slowRecovery)
	}
	for range boxes {
		select {
		case <-slow:
			return err
		case <-recovered:
		case <-ctx.Done(): // the writer may have ended, and would never answer
			return ctx.Err()
		case <-h.life.delayed: // reads must not wait for room, and an agent's mail waits behind its recovery anyway
		}
	}
	return err
}

// wasLeftRunning reports whether the log lacks the end of b's last runtime, or a part of it.
func wasLeftRunning(b projections.Mailbox) bool {
	return b.Session.Door == bus.RuntimeDoor && (b.Running() || b.Followed())
}

func (r *runtime) clearUp(b projections.Mailbox) {
	const why = "the daemon was restarted"
	if err := keeper.End(r.Home, r.id); err != nil {
		slog.Warn("a keeper's files were not removed", "agent", r.id, "error", err)
	}
	if !wasLeftRunning(b) {
		return
	}
	if b.Running() {
		if !r.Restored {
			proc.End(b.Session.Guardian)
			proc.End(b.Session.Process)
		}
		r.recordStopped(why, false)
		r.output.add(bus.Output{Kind: bus.RuntimeEnded, Text: why})
	}
	r.report(bus.Observation{Kind: bus.SawEnd, Ending: bus.EndSuspended, Reason: why})
	if r.Restored {
		r.report(bus.Observation{Kind: bus.SawEnd, Ending: bus.EndAbandoned, Reason: "it was running when the backup was made, and that has been restored"})
	}
}
