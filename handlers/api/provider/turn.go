package provider

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/bus/client"
	"supercode/projections"
)

// turn is a tenant's turn. One goroutine takes it from the log to the runtime
// and on to its recap, whether or not a client listens. Streams only read.
type turn struct {
	bus.TenantTurn // as first known; Asked and End are not kept up to date
	tenant         *tenant
	// native is the runtime's id for it, once it has begun.
	native atomic.Pointer[string]
	// answering is held while its Asked is read and changed.
	answering sync.Mutex

	// withdrawn ends when the tenant cancels it.
	withdrawn context.Context
	withdraw  context.CancelFunc
	// silent ends if TURNS will never show its end, so that streams stop looking there.
	silent  context.Context
	silence context.CancelFunc

	// Each of these is closed when its state is reached.
	accepted  chan struct{} // it is in the log, or else refusal is set
	submitted chan struct{} // the runtime has it, or never will
	over      chan struct{} // it runs no more
	ended     chan struct{} // end is set, with the recap
	refusal   error
	end       bus.Ending
}

func newTurn(owner *tenant, record bus.TenantTurn) *turn {
	t := &turn{
		TenantTurn: record, tenant: owner,
		accepted: make(chan struct{}), submitted: make(chan struct{}), over: make(chan struct{}), ended: make(chan struct{}),
	}
	t.withdrawn, t.withdraw = context.WithCancel(context.Background())
	t.silent, t.silence = context.WithCancel(context.Background())
	return t
}

func (t *turn) finish(end bus.Ending) {
	t.end = end
	close(t.ended)
	if !isClosed(t.over) {
		close(t.over)
	}
	t.silence()
}

// record logs a change to the turn.
func (t *turn) record(change bus.TenantTurn) error {
	change.Tenant, change.ID, change.Mailbox = t.Tenant, t.ID, t.Mailbox
	_, err := client.Call(t.tenant.door.ctx, t.tenant.door.Client, bus.RecordTenantTurn, change)
	return err
}

// run logs the turn before the runtime sees it, so that no crash lets a retry run it again.
func (t *turn) run(agent projections.Owned, m message, ahead *turn) {
	t.refusal = t.record(t.TenantTurn)
	close(t.accepted)
	if t.refusal != nil {
		close(t.submitted)
		t.finish(failure(t.refusal.Error()))
		return
	}
	err := t.submit(agent, m, ahead)
	close(t.submitted)
	switch {
	case err == nil:
		t.watch(func(uint64, *tracker) bool { return false })
	case t.withdrawn.Err() != nil:
		t.conclude(bus.Ending{Status: bus.TurnInterrupted})
	default:
		// The machine's name for the agent can show that another tenant has the same.
		end := failure(strings.ReplaceAll(err.Error(), agent.Name(), agent.Known.Name))
		if bus.CodeOf(err) == bus.Unsupported {
			end.Unsupported, end.At = true, time.Now()
		}
		t.conclude(end)
	}
}

func failure(why string) bus.Ending { return bus.Ending{Status: bus.TurnFailed, Error: why} }

// submit keeps the order in which the sends to one agent were accepted.
func (t *turn) submit(agent projections.Owned, m message, ahead *turn) error {
	if ahead != nil {
		_ = await(t.withdrawn, ahead.submitted)
	}
	if err := t.withdrawn.Err(); err != nil {
		return err
	}
	urls := make([]string, len(m.Attachments))
	for i, attached := range m.Attachments {
		if urls[i] = attached.Data; !strings.HasPrefix(attached.Data, "data:") {
			urls[i] = "data:;base64," + attached.Data // its bytes say what it is
		}
	}
	images, err := attachment.Save(t.tenant.door.Home, urls)
	if bus.CodeOf(err) == bus.Invalid {
		return bus.Errorf(bus.Unsupported, "an attachment cannot be given to the agent: %v", err)
	}
	if err != nil {
		return err
	}
	input := bus.Input{Name: agent.Address, ID: t.Input, Text: m.Text, Images: images, Mode: bus.AfterTurn}
	if _, err = client.Call(t.tenant.door.ctx, t.tenant.door.Client, bus.SubmitInput, input); err != nil {
		attachment.Discard(images)
	}
	return err
}

// adopt carries on with a turn that an earlier daemon accepted. It goes on only if the runtime still has it open.
func (t *turn) adopt() {
	// A turn's end is in TURNS before it is in the log, so this order misses none.
	open, err := projections.Query(t.tenant.door.Store, func(v *projections.View) (string, error) {
		if b, _ := v.Mailbox(t.Mailbox); b.Turn != nil {
			return b.Turn.ID, nil
		}
		return "", nil
	})
	if err != nil {
		t.conclude(failure(err.Error()))
		return
	}
	last := t.tenant.door.Turns.Last(t.Mailbox)
	t.watch(func(position uint64, track *tracker) bool {
		return position >= last && (open == "" || track.turn != open)
	})
}

// watch follows the turn to its end, or until it is known to be lost.
func (t *turn) watch(lost func(position uint64, track *tracker) bool) {
	var interrupting sync.WaitGroup
	interrupting.Add(1)
	stop := context.AfterFunc(t.withdrawn, func() {
		defer interrupting.Done()
		t.interrupt()
	})
	track := &tracker{input: t.Input}
	end := t.follow(track, lost)
	if !stop() {
		interrupting.Wait()
	}
	switch {
	case end.Status == bus.TurnCompleted:
		close(t.over) // a cancel need not wait for the recap
		end.Recap = t.tenant.door.summarize(t.TenantTurn, track)
	case t.withdrawn.Err() != nil:
		end.Status, end.Error = bus.TurnInterrupted, ""
	}
	t.conclude(end)
}

func (t *turn) follow(track *tracker, lost func(position uint64, track *tracker) bool) bus.Ending {
	end := failure("supercode was restarted, and this turn did not go on; look in the history for what it did, and use a new turnId to send it again")
	end.Through = t.After
	if lost(t.After, track) {
		return end
	}
	for out, err := range follow(t.tenant.door.ctx, t.tenant.door.Turns, t.Mailbox, t.After) {
		if err != nil {
			end.Error = "the turn's output cannot be read: " + err.Error()
			break
		}
		if end.Through = out.Seq; track.takes(out) && (out.Kind == bus.TurnBegan || out.Kind == bus.InputTaken) {
			t.native.Store(new(track.turn))
			// A cancel that came while a restart was resuming the turn found nothing to stop.
			if t.withdrawn.Err() != nil {
				t.interrupt()
			}
		}
		if track.end != nil {
			return *track.end
		}
		if lost(out.Seq, track) {
			break
		}
	}
	return end
}

func (t *turn) interrupt() {
	address := bus.Address{Kind: bus.AgentKind, ID: t.Mailbox}
	address.Machine, _ = projections.Look(t.tenant.door.Store, func(v *projections.View) string { return v.Machine().Name })
	which := bus.Interrupt{Name: address.String(), Input: t.Input}
	// A turn that was resumed after a restart is known only by its own id.
	if native := t.native.Load(); native != nil {
		which.Input, which.Turn = "", *native
	}
	if _, err := client.Call(t.tenant.door.ctx, t.tenant.door.Client, bus.InterruptTurn, which); err != nil {
		slog.Warn("a tenant's turn was not interrupted", "agent", t.Mailbox, "error", err)
	}
}

// conclude logs the end. At shutdown the turn stays open instead, and the next daemon finds out what became of it.
func (t *turn) conclude(end bus.Ending) {
	if t.tenant.door.ctx.Err() != nil {
		end = failure(errStopping.Message)
	} else if err := t.record(bus.TenantTurn{End: &end}); err != nil {
		slog.Error("the end of a tenant's turn was not recorded", "agent", t.Mailbox, "error", err)
	}
	t.finish(end)
}
