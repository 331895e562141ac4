package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"supercode/bus"
)

// Send stores a message and waits as send.Until says, until the deadline if
// there is one. However often the daemon restarts, the message is stored once.
func (l Line) Send(ctx context.Context, send bus.Send, deadline time.Time) (bus.Progress, error) {
	send.ID = bus.NewMessageID()
	until := send.Until
	if until == "" || until == bus.Stored || send.Progress {
		return l.store(ctx, send, deadline, nil)
	}
	// A long wait is a request of its own, so that losing it leaves no doubt about the storing.
	send.Until = bus.Stored
	stored, err := l.store(ctx, send, deadline, nil)
	if err != nil {
		return stored, err
	}
	each := stored.All()
	for i := range each {
		each[i], err = l.await(ctx, each[i], bus.Await{Until: until}, deadline, nil)
		if err != nil || len(stored.Each) == 0 {
			return each[i], err
		}
	}
	return bus.Together(each), nil
}

func (l Line) store(ctx context.Context, send bus.Send, deadline time.Time, claims *Loan) (progress bus.Progress, err error) {
	if deadline.IsZero() {
		deadline = time.Now().Add(bus.FirstAttemptWait)
	}
	l.told(bus.Progress{ID: send.ID})
	err = l.Repeat(ctx, deadline, func(ctx context.Context, c *Client) error {
		if err := claims.renew(c); err != nil {
			return err
		}
		send.Timeout = Left(deadline)
		progress, err = Call(ctx, c, bus.SendMessage, send)
		return err
	})
	if errors.Is(err, ErrNoReply) {
		remedy := "check with `supercode message show " + send.ID + "` before you send it again"
		if send.Key != "" {
			remedy = "it is safe to send it again with the same key"
		}
		err = fmt.Errorf("%w\nMessage %s may have been stored; %s", err, send.ID, remedy)
	}
	return progress, err
}

// await follows a message. If the daemon stays away, it gives what was last known.
func (l Line) await(ctx context.Context, known bus.Progress, await bus.Await, deadline time.Time, claims *Loan) (progress bus.Progress, err error) {
	await.ID = known.ID
	if l.tell != nil {
		await.Known = &bus.News{}
	}
	if known.State != "" {
		known.News = bus.News{} // it may be out of date
		l.told(known)
	}
	err = l.resume(ctx, deadline, func(ctx context.Context, c *Client) error {
		if err := claims.renew(c); err != nil {
			return err
		}
		for {
			await.Timeout = Left(deadline)
			if progress, err = Call(ctx, c, bus.AwaitProgress, await); err != nil || !await.HasNews(progress) {
				return err
			}
			await.Known = new(progress.News)
			l.told(progress)
		}
	})
	if errors.Is(err, ErrNoReply) && known.State != "" {
		known.Reached, known.Reason = false, err.Error()
		return known, nil
	}
	return progress, err
}

// Waiter waits for the answers to asks. While it is open they are not offered
// as mail, and one that it has not settled by then arrives as mail after all.
type Waiter struct {
	*Loan
	// Deadline ends every wait; the zero value is none.
	Deadline time.Time
	// Yield is as in bus.Await.
	Yield bool
}

// NewWaiter gives a Waiter that acts as the plain mailbox as, if that is not empty.
func (l Line) NewWaiter(as string, deadline time.Time, yield bool) *Waiter {
	return &Waiter{Loan: &Loan{line: l, as: as}, Deadline: deadline, Yield: yield}
}

// Ask stores a question and waits for its answer. A question to several is only stored: Follow takes up its Each.
func (w *Waiter) Ask(ctx context.Context, send bus.Send) (bus.Progress, error) {
	send.ID, send.As, send.Ask, send.Until = bus.NewMessageID(), w.as, true, bus.Stored
	w.hold(bus.AnswerClaim(send.ID))
	stored, err := w.line.store(ctx, send, w.Deadline, w.Loan)
	if err != nil || len(stored.Each) > 0 {
		return stored, err
	}
	if stored.ID != send.ID { // its key named an earlier message
		w.hold(bus.AnswerClaim(stored.ID))
		w.outwaitMailer(ctx)
	}
	return w.Wait(ctx, stored)
}

// Follow claims the answers to earlier asks, and says how far each has come.
func (w *Waiter) Follow(ctx context.Context, ids []string) ([]bus.Progress, error) {
	for _, id := range ids {
		w.hold(bus.AnswerClaim(id))
	}
	if _, err := w.line.Connect(ctx); err != nil {
		return nil, err
	}
	w.outwaitMailer(ctx)
	asks := make([]bus.Progress, len(ids))
	for i, id := range ids {
		var err error
		asks[i], err = w.line.await(ctx, bus.Progress{ID: id}, bus.Await{Until: bus.Stored}, w.Deadline, w.Loan)
		if err != nil {
			return nil, err
		}
	}
	return asks, nil
}

// outwaitMailer lets the writer log an attempt that it decided on before the answers were claimed. A session's reads queue behind that.
func (w *Waiter) outwaitMailer(ctx context.Context) {
	if w.Yield {
		_, _ = w.Read(ctx, bus.Read{Limit: 1, After: math.MaxInt64}, true, time.Time{}) // the wait itself reports an absent daemon
	}
}

// Wait waits for the answer to an ask that Follow gave.
func (w *Waiter) Wait(ctx context.Context, ask bus.Progress) (bus.Progress, error) {
	progress, err := w.line.await(ctx, ask, bus.Await{Until: bus.Answered, Yield: w.Yield}, w.Deadline, w.Loan)
	if err == nil && progress.AnswerID != "" && (progress.Reached || progress.State == bus.MailFailed) {
		w.Add(progress.AnswerID)
	}
	return progress, err
}
