package client

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// replyTime is how long past a bound the daemon has, to say how far it got.
	replyTime = time.Second
	// leastStepTime is for a step that begins near or after the bound, such as marking as read what was printed.
	leastStepTime = 3 * time.Second
)

// bound ends a process's wait for a daemon that does not answer. The zero value is none.
type bound struct {
	deadline time.Time
	// missed is set once a step has run out of time, so that the following ones get none.
	missed atomic.Bool
}

// Bound makes every step on the connection end soon after deadline: dialling, starting a daemon, and each request. Call it before any.
func (l Line) Bound(deadline time.Time) { l.bound.deadline = deadline }

// step gives the context of a step that begins now.
func (b *bound) step(ctx context.Context) (context.Context, context.CancelFunc) {
	if b.deadline.IsZero() {
		return ctx, func() {}
	}
	limit := b.limit()
	end := time.Now().Add(limit)
	ctx, cancel := context.WithDeadline(ctx, end)
	return ctx, func() {
		cancel()
		if !time.Now().Before(end) {
			b.missed.Store(true)
		}
	}
}

// limit is how long a step that begins now may take, if there is a bound.
func (b *bound) limit() time.Duration {
	if b.missed.Load() {
		return time.Millisecond
	}
	return max(time.Until(b.deadline)+replyTime, leastStepTime)
}
