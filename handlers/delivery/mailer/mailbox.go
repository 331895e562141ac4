package mailer

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/projections"
)

const (
	// claimRecheck is how soon we notice that a reader died with mail in its hands.
	claimRecheck = 250 * time.Millisecond
	// staleRecheck bounds the wait for the event that a door's ErrStale promises.
	staleRecheck = time.Second
)

// backoff is the pause after the nth failed attempt. Timers stand still while the machine sleeps.
var backoff = [projections.MaxFaults - 1]time.Duration{250 * time.Millisecond, time.Second, 3 * time.Second}

// mailbox is the goroutine that owns one mailbox while it has work.
type mailbox struct {
	*Mailer
	id    string
	cued  chan struct{}
	tasks []func(*mailbox) // guarded by Mailer.mu
	// lent maps the messages that readers are printing to those readers' subjects.
	lent map[string]string
	// claimed is true if the last look passed over a message that a reader or an asker has.
	claimed bool
}

func (b *mailbox) run() {
	for pause := time.Duration(0); service.Sleep(b.ctx, b.cued, pause); {
		b.mu.Lock()
		tasks := b.tasks
		b.tasks = nil
		b.mu.Unlock()
		for _, task := range tasks {
			task(b)
		}
		if pause = b.deliver(); pause == 0 && b.retire() {
			return
		}
	}
}

// retire ends the goroutine, unless there is more for it.
func (b *mailbox) retire() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.cued) > 0 {
		return false
	}
	delete(b.active, b.id)
	return true
}

func (b *mailbox) hasTasks() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.tasks) > 0
}

// plan is what to do now.
type plan struct {
	door     bus.Door
	delivery bus.Delivery
	overflow string
	pause    time.Duration
}

// deliver hands over what is due, and gives how soon to look again without a cue; zero means never.
func (b *mailbox) deliver() time.Duration {
	b.claimed = false
	b.reclaim()
	p, err := projections.Query(b.store, b.plan)
	if err == nil {
		err = b.hand(p)
	}
	var later bus.Later
	switch {
	case errors.As(err, &later):
		return max(time.Duration(later), time.Millisecond)
	case errors.Is(err, bus.ErrStale):
		return staleRecheck
	case err != nil:
		if b.ctx.Err() == nil {
			slog.Warn("a mailbox could not be served", "mailbox", b.id, "error", err)
		}
		return backoff[len(backoff)-1]
	case p.pause == 0 && (b.claimed || len(b.lent) > 0):
		return claimRecheck
	}
	return p.pause
}

func (b *mailbox) plan(v *projections.View) (p plan, _ error) {
	box, found := v.Mailbox(b.id)
	if !found || box.ID != b.id || box.Deleted {
		return p, nil
	}
	batch := v.Due(box, b.isClaimed)
	if due, pause := b.retryDue(v, box, batch.Mail); !due {
		return plan{pause: pause}, nil
	}
	p = plan{door: box.Door(), overflow: batch.Overflow}
	p.delivery = bus.Delivery{Mailbox: b.id, Session: box.Session, AsOf: v.Position(), Mode: batch.Mode, More: batch.More, Contested: b.hasTasks}
	for _, m := range batch.Mail {
		p.delivery.Messages = append(p.delivery.Messages, v.Whole(m))
	}
	return p, nil
}

// retryDue reports whether any of the mail deserves an attempt now, and if not, when it will.
// Once its attempts are used up, it gets one more whenever new mail comes, the session changes or the daemon starts.
func (b *mailbox) retryDue(v *projections.View, box projections.Mailbox, mail []projections.Mail) (due bool, pause time.Duration) {
	for _, m := range mail {
		last := m.Last()
		var wait time.Duration
		switch {
		case !last.Fault:
		case m.Faults < projections.MaxFaults:
			wait = pauseLeft(last.At, m.Faults)
		case v.WokenSince(box, m.Tried):
		case !b.started.After(last.At) && (!box.State().Live() || !box.Session.Since.After(last.At)):
			continue
		}
		if wait <= 0 {
			return true, 0
		}
		if pause == 0 || wait < pause {
			pause = wait
		}
	}
	return len(mail) == 0, pause
}

// pauseLeft is what remains of the pause after that many faults. The log has only the wall clock's
// times, so sleep can end a pause early, but uses up no attempt. A clock that was set back ends it too.
func pauseLeft(failed time.Time, faults int) time.Duration {
	passed := time.Since(failed)
	if passed < 0 {
		return 0
	}
	return max(0, backoff[faults-1]-passed)
}

func (b *mailbox) hand(p plan) error {
	var receipts []bus.Receipt
	var err error
	if door := b.doors[p.door]; len(p.delivery.Messages) > 0 {
		if err = fmt.Errorf("this daemon has no %s door", p.door); door != nil {
			err = door.Hand(b.ctx, p.delivery)
		}
	}
	switch {
	case errors.Is(err, bus.ErrStale) || errors.As(err, new(bus.Later)) || b.ctx.Err() != nil:
		return err
	case err != nil:
		receipts = bus.Receipt{State: bus.Waiting, Door: p.door, Reason: err.Error(), Fault: true}.For(p.delivery.IDs())
	case p.overflow != "":
		receipts = []bus.Receipt{{ID: p.overflow, State: bus.Waiting, Reason: "it did not fit in what a model is shown at once", Overflow: true}}
	default:
		return nil
	}
	_, err = client.Call(b.ctx, b.client, bus.RecordReceipts, receipts)
	return err
}

// reclaim forgets the loans of readers that have gone. It comes before the
// query, which therefore shows whatever they acknowledged before they went.
func (b *mailbox) reclaim() {
	lives := map[string]bool{}
	for id, reader := range b.lent {
		if _, asked := lives[reader]; !asked {
			lives[reader] = b.listening(reader)
		}
		if !lives[reader] {
			delete(b.lent, id)
		}
	}
}

// isClaimed reports whether a reader has m, or its asker is waiting to take it as a result.
func (b *mailbox) isClaimed(m projections.Mail) bool {
	_, claimed := b.lent[m.ID]
	if !claimed && m.Answers {
		// An asker may have acknowledged it and gone since the query began.
		claimed = b.listening(bus.AnswerClaim(m.InReplyTo)) || !b.isStored(m.ID)
	}
	b.claimed = b.claimed || claimed
	return claimed
}

func (b *mailbox) isStored(id string) bool {
	stored, err := projections.Query(b.store, func(v *projections.View) (bool, error) {
		m, _ := v.Mail(id)
		return m.State == bus.Stored, nil
	})
	return stored && err == nil
}
