package provider

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/handlers/api/turns"
	"supercode/projections"
)

// turn is a tenant's turn. The log queues and runs its input; one goroutine
// waits for its end and makes its recap, whether or not a client listens. Streams only read.
type turn struct {
	bus.TenantTurn // as first known; Asked and End are not kept up to date
	server         *Server
	// native is the runtime's id for it, once it has begun.
	native atomic.Pointer[string]
	// answering is held while its Asked is read and changed.
	answering sync.Mutex

	// Each of these is reached once.
	submitted *milestone // the log has its input, or never will
	cancelled *milestone // the tenant has cancelled it
	over      *milestone // it runs no more
	ended     *milestone // end is set, with the recap
	end       bus.Ending
}

// milestone is a context that ends when something has happened.
type milestone struct {
	context.Context
	reach context.CancelFunc
}

func newMilestone() *milestone {
	ctx, cancel := context.WithCancel(context.Background())
	return &milestone{ctx, cancel}
}

func (m *milestone) reached() bool { return m.Err() != nil }

func (m *milestone) await(ctx context.Context) error {
	select {
	case <-m.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func newTurn(server *Server, record bus.TenantTurn) *turn {
	return &turn{TenantTurn: record, server: server, submitted: newMilestone(), cancelled: newMilestone(), over: newMilestone(), ended: newMilestone()}
}

// record logs a change to the turn.
func (t *turn) record(change bus.TenantTurn) error {
	change.Tenant, change.ID, change.Mailbox = t.Tenant, t.ID, t.Mailbox
	_, err := client.Call(t.server.ctx, t.server.Client, bus.RecordTenantTurn, change)
	return err
}

// run gives the agent the turn's message, and sees the turn to its end.
func (t *turn) run(agent projections.Owned, m message) {
	if t.cancelled.reached() {
		t.conclude(bus.Ending{Status: bus.TurnInterrupted})
		return
	}
	_, err := t.server.Turns.Submit(t.server.ctx, bus.Input{Name: agent.Address, ID: t.Input, Text: m.Text, Mode: bus.AfterTurn}, m.imageURLs())
	if state, _ := t.server.Turns.State(t.Input); err == nil || state != "" && state != bus.MailFailed {
		t.watch()
		return
	}
	end := t.failure(err.Error())
	if code := bus.CodeOf(err); len(m.Attachments) > 0 && (code == bus.Invalid || code == bus.Unsupported) {
		end.Unsupported, end.At, end.Error = true, time.Now(), "an attachment cannot be given to the agent: "+end.Error
	}
	t.conclude(end)
}

// failure hides the machine's name for the agent, which can show that another tenant has the same.
func (t *turn) failure(why string) bus.Ending {
	agent, err := projections.Query(t.server.Store, func(v *projections.View) (projections.Owned, error) { return v.Owned(t.Tenant, t.Mailbox) })
	if err == nil {
		why = strings.ReplaceAll(why, agent.Name(), agent.Known.Name)
	}
	return bus.Ending{Status: bus.TurnFailed, Error: why}
}

// watch follows a turn whose input was submitted, by this daemon or an earlier one, to its end.
func (t *turn) watch() {
	t.submitted.reach()
	var interrupting sync.WaitGroup
	interrupting.Add(1)
	stop := context.AfterFunc(t.cancelled, func() {
		defer interrupting.Done()
		t.interrupt()
	})
	result, err := t.server.Turns.Await(t.server.ctx, turns.Submitted{Mailbox: t.Mailbox, Input: t.Input, After: t.After}, func(native string) {
		t.native.Store(&native)
		// A cancel that came while a restart was resuming the turn found nothing to stop.
		if t.cancelled.reached() {
			t.interrupt()
		}
	})
	if !stop() {
		interrupting.Wait()
	}
	end := bus.Ending{Status: result.Status}
	switch {
	case err != nil:
		end = t.failure("the turn cannot be followed: " + err.Error())
	case result.Status == bus.TurnCompleted:
		t.native.Store(&result.ID)
		t.over.reach() // a cancel need not wait for the recap
		end.Recap = t.server.summarize(t.TenantTurn, result)
	case t.cancelled.reached():
		end.Status = bus.TurnInterrupted
	case result.Status == bus.TurnFailed:
		end = t.failure(result.Error)
	}
	end.Through = result.Through
	t.conclude(end)
}

func (t *turn) interrupt() {
	address := bus.Address{Kind: bus.AgentKind, ID: t.Mailbox}
	address.Machine, _ = projections.Look(t.server.Store, func(v *projections.View) string { return v.Machine().Name })
	reply, err := client.Call(t.server.ctx, t.server.Client, bus.InterruptTurn, bus.Interrupt{Name: address.String(), Input: t.Input})
	// A turn that was resumed, or that continues a paused one, is known only by its own id.
	if native := t.native.Load(); err == nil && !reply.Interrupted && native != nil {
		_, err = client.Call(t.server.ctx, t.server.Client, bus.InterruptTurn, bus.Interrupt{Name: address.String(), Turn: *native})
	}
	if err != nil {
		slog.Warn("a tenant's turn was not interrupted", "agent", t.Mailbox, "error", err)
	}
}

// conclude logs the end. At shutdown the turn stays open instead, and the next daemon finds out what became of it.
func (t *turn) conclude(end bus.Ending) {
	if t.server.ctx.Err() != nil {
		end = bus.Ending{Status: bus.TurnFailed, Error: errStopping.Message}
	} else if err := t.record(bus.TenantTurn{End: &end}); err != nil {
		slog.Error("the end of a tenant's turn was not recorded", "agent", t.Mailbox, "error", err)
	}
	t.finish(end)
}

func (t *turn) finish(end bus.Ending) {
	t.end = end
	t.ended.reach()
	t.over.reach()
	t.submitted.reach()
}
