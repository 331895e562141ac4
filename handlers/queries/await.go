package queries

import (
	"context"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/delivery"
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
	progress bus.Progress
	over     bool
	watch    []string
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
	var watched []string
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
		// A binding can move the message to another mailbox, and its work can reach others. After subscribing there, it must be looked at again.
		if !slices.Equal(seen.watch, watched) {
			stop()
			watched = seen.watch
			cued, stop = w.cues.Watch(watched...)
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
		m, err := findOwnMail(v, caller, q.ID)
		if err != nil {
			return seen, err
		}
		status := delivery.StatusOf(v, m, q.Until)
		seen = look{progress: status.Progress, over: status.Settled || q.HasNews(status.Progress), watch: status.Watch}
		delivery.WithholdAnswer(v, caller, &seen.progress)
		if sender, found := v.Mailbox(m.FromMailbox); found && q.Yield {
			seen.watch = append(seen.watch, sender.ID)
			seen.over = seen.over || w.hasMail(v, sender)
		}
		return seen, nil
	})
}

// hasMail reports whether a mailbox has unread mail other than the answers that its own waits are about to take.
func (w waiter) hasMail(v *projections.View, b projections.Mailbox) bool {
	for m := range v.Each(projections.Unread(b.ID)) {
		// What it has fetched or been shown already gives it no reason to stop waiting.
		if attempt, _ := b.Delivery.Carrying(m.ID); attempt.Kind == bus.FetchAttempt || attempt.State == bus.AttemptEntered {
			continue
		}
		if !m.Answers || !w.listening(bus.AnswerClaim(m.InReplyTo)) {
			return true
		}
	}
	return false
}
