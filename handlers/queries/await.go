package queries

import (
	"context"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/projections"
)

type waiter struct {
	store *projections.Store
	cues  *service.Cues
	// listening reports whether some client subscribes to a subject.
	listening func(subject string) bool
}

// look is a message's progress, whether the wait is over, and whose events could change that.
type look struct {
	progress          bus.Progress
	over              bool
	recipient, sender string
}

// holdWait is how long a send waits for the hold that a Contested receipt foresees.
const holdWait = 3 * time.Second

// await subscribes, queries, then waits. A wait that runs out gives the progress so far.
func (w waiter) await(ctx context.Context, caller bus.Caller, q bus.Await) (bus.Progress, error) {
	limit := time.Duration(q.Timeout)
	if q.Until == "" && (limit <= 0 || limit > bus.FirstAttemptWait) {
		limit = bus.FirstAttemptWait
	}
	var expired <-chan time.Time
	if limit > 0 {
		expired = time.After(limit)
	}
	var watched [2]string
	var cued <-chan struct{}
	stop := func() {}
	defer func() { stop() }()
	for last, began := false, time.Now(); ; {
		seen, err := w.look(caller, q)
		if err != nil || seen.over || last {
			return seen.progress, err
		}
		if q.Until == "" && seen.progress.State == bus.Handed && limit > holdWait {
			limit, expired = holdWait, time.After(min(holdWait, limit-time.Since(began)))
		}
		// A binding can move the message to another mailbox. After subscribing there, it must be looked at again.
		if now := [2]string{seen.recipient, seen.sender}; now != watched {
			stop()
			watched = now
			cued, stop = w.cues.Watch(now[:]...)
			continue
		}
		select {
		case <-cued:
		case <-expired:
			last = true
		case <-ctx.Done():
			return seen.progress, ctx.Err()
		}
	}
}

func (w waiter) look(caller bus.Caller, q bus.Await) (look, error) {
	return projections.Query(w.store, func(v *projections.View) (seen look, err error) {
		m, err := v.FindMail(q.ID)
		if err != nil {
			return seen, err
		}
		seen.progress, seen.over = v.Progress(m, q.Until)
		seen.over = seen.over || q.News(seen.progress)
		v.WithholdAnswer(caller, &seen.progress)
		seen.recipient, seen.sender = m.ToMailbox, m.ToMailbox
		if sender, found := v.Mailbox(m.FromMailbox); found && q.Yield {
			seen.sender = sender.ID
			seen.over = seen.over || w.hasMail(v, sender.ID)
		}
		return seen, nil
	})
}

// hasMail reports whether a mailbox has unread mail other than the answers that its own waits are about to take.
func (w waiter) hasMail(v *projections.View, mailbox string) bool {
	for m := range v.Each(projections.Unread(mailbox)) {
		if !m.Answers || !w.listening(bus.AnswerClaim(m.InReplyTo)) {
			return true
		}
	}
	return false
}
