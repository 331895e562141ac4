package relay

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/harness/claude/peer"
	"supercode/projections"
)

const readable = "; its text is still readable with `supercode message show`"

// receipt says what a notice means for the mail that it is about.
func receipt(notice peer.Notice) bus.Receipt {
	failure := func(reason string) bus.Receipt { return bus.Receipt{State: bus.MailFailed, Reason: reason + readable} }
	switch notice.Fate {
	case peer.Held:
		return bus.Receipt{State: bus.Held, Guard: bus.RecipientGuard, Reason: "the session holds it until its user accepts it there; " +
			`Claude Code does that in bypass mode, or if crossSessionInbound is "hold"`}
	case peer.Released:
		return bus.Receipt{State: bus.Handed, Outcome: bus.Relayed, Reason: "the session released it"}
	case peer.Refused:
		return failure("the session refused it, since its settings accept no messages from other sessions")
	case peer.Denied:
		return failure("the session held it, and its user refused it")
	case peer.Expired:
		return failure("the session held it, and the hold expired before its user accepted it")
	case peer.Dropped:
	}
	return bus.Receipt{State: bus.Waiting, Fault: true, Reason: "the session dropped it (" + cmp.Or(notice.Cause, "it gave no reason") + ")"}
}

// note records a notice.
func (r *relay) note(ctx context.Context, notice peer.Notice) error {
	d := r.door
	var mail []string
	d.mu.Lock()
	for _, s := range r.sends {
		if !slices.Contains(notice.Sends, s.id) {
			continue
		}
		mail = append(mail, s.mail...)
		if notice.Fate == peer.Dropped {
			// Later sends may have been dropped too. Once that is known, they all go again in order.
			paused := r.paces[s.socket]
			paused.resume = time.Now().Add(peer.DropDelay + time.Second)
			r.paces[s.socket] = paused
		}
	}
	d.mu.Unlock()
	return d.record(ctx, mail, receipt(notice))
}

// holdLimit is how long after it began a hold is given up, if no relay can hear its end.
const holdLimit = peer.HoldExpiry + 15*time.Second

// lostHolds sorts the held mail of which no notice will come: that whose
// session has ended, and that whose time is up. next is when more will be.
func (d *Door) lostHolds(v *projections.View, now time.Time) (returned, expired []string, next time.Time) {
	for _, mailbox := range v.WithHeld() {
		b, _ := v.Mailbox(mailbox)
		heard := d.heard(v, b)
		for m := range v.Each(projections.Held(mailbox)) {
			hold := m.Last()
			reachable, listening := heard[m.ID]
			switch end := hold.At.Add(holdLimit); {
			case hold.Guard != bus.RecipientGuard || hold.Door != bus.RelayDoor || reachable:
			case listening || !b.Session.State.Live():
				returned = append(returned, m.ID)
			case end.After(now):
				next = earlier(next, end)
			default:
				expired = append(expired, m.ID)
			}
		}
	}
	return returned, expired, next
}

// settleHolds records what became of lostHolds, and gives the time when it next must.
func (d *Door) settleHolds(ctx context.Context, now time.Time) (next time.Time) {
	var returned, expired []string
	d.mu.Lock()
	err := d.look(func(v *projections.View) { returned, expired, next = d.lostHolds(v, now) })
	d.mu.Unlock()
	err = cmp.Or(err,
		d.record(ctx, returned, bus.Receipt{State: bus.Waiting, Reason: "the session ended while it held it"}),
		d.record(ctx, expired, bus.Receipt{State: bus.MailFailed, Reason: "the session held it, the relay that would have heard more has ended, " +
			"and it did not reach the model in the time after which a hold expires" + readable}))
	if err != nil && ctx.Err() == nil {
		slog.Warn("held mail could not be settled", "error", err)
		return now.Add(time.Minute)
	}
	return next
}

// heard maps the mail that running relays have sent to b to whether its recipient's process still runs. The caller holds mu.
func (d *Door) heard(v *projections.View, b projections.Mailbox) map[string]bool {
	heard := map[string]bool{}
	for _, r := range d.relays {
		for _, s := range r.sends {
			if to, _ := v.Mailbox(s.mailbox); to.ID == b.ID {
				reachable := s.reachable(v)
				for _, id := range s.mail {
					heard[id] = heard[id] || reachable
				}
			}
		}
	}
	return heard
}
