package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"supercode/handlers/sessions"

	"supercode/bus"
	"supercode/handlers/harness/claude/peer"
)

const readable = "; its text is still readable with `supercode message show`"

// observation says what a notice is about the attempts that it names.
func observation(notice peer.Notice) bus.Observation {
	rejected := func(reason string) bus.Observation {
		return bus.Observation{Kind: bus.SawRejected, Reason: reason + readable}
	}
	switch notice.Fate {
	case peer.Held:
		return bus.Observation{Kind: bus.SawHeld, Reason: "the session holds it until its user accepts it there; " +
			`Claude Code does that in bypass mode, or if crossSessionInbound is "hold"`}
	case peer.Released:
		return bus.Observation{Kind: bus.SawReleased}
	case peer.Refused:
		return rejected("the session refused it, since its settings accept no messages from other sessions")
	case peer.Denied:
		return rejected("the session held it, and its user refused it")
	case peer.Expired:
		return rejected("the session held it, and the hold expired before its user accepted it")
	case peer.Dropped:
	}
	// Later sends may have been dropped too. Once that is known, they all go again in order.
	return bus.Observation{Kind: bus.SawDropped, Reason: "the session dropped it (" + cmp.Or(notice.Cause, "it gave no reason") + ")", Wait: peer.DropDelay + time.Second}
}

// note reports a notice.
func (r *relay) note(ctx context.Context, notice peer.Notice) error {
	return r.reportEach(ctx, observation(notice), func(s send) bool { return slices.Contains(notice.Sends, s.id) })
}

// reportEach reports the same of each send that matches and is still open.
func (r *relay) reportEach(ctx context.Context, seen bus.Observation, match func(send) bool) (err error) {
	d := r.door
	d.mu.Lock()
	sends := slices.Clone(r.sends)
	d.mu.Unlock()
	for _, s := range sends {
		b, _ := d.Store.Mailbox(s.mailbox) // if the store fails, the daemon is ending
		if _, open := b.Delivery.Attempt(s.attempt); open && match(s) {
			seen.Attempt = s.attempt
			err = errors.Join(err, sessions.Report(ctx, d.Client, b.ID, seen))
		}
	}
	return err
}
