package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// briefLimit is a wait that a harness is left to sit out within its turn, since a hand-over loses more.
const briefLimit = 10 * time.Second

var errLimitOver = bus.Errorf(bus.Busy, "its limit has ended meanwhile")

// fallbackTry is all on which the outcome of a fallback depends, as far as the log shows. Each is made once.
type fallbackTry struct {
	to          bus.Fallback
	environment string
	freedom     bus.Freedom
	since       int64
	tries       int
}

// Run hands each agent that is at a usage limit over to its fallback, until ctx ends.
func (c *Changer) Run(ctx context.Context) error {
	cued := make(chan struct{}, 1)
	c.host.Cues.Listen(func(kind bus.EventType, _ string) {
		if kind == bus.TurnClosed || kind == bus.DeliveryChanged || kind == bus.AgentChanged || kind == bus.SessionChanged {
			service.Signal(cued)
		}
	})
	service.Signal(cued)
	var running sync.WaitGroup
	defer running.Wait()
	var busy sync.Map // the mailboxes that are being handed over
	for tried := map[string]fallbackTry{}; service.Sleep(ctx, cued, 0); {
		limited, err := projections.Look(c.host.Store, (*projections.View).AtLimit)
		if err != nil {
			slog.Warn("agents at a limit were not looked for", "error", err)
		}
		for _, b := range limited {
			pause := b.Delivery.Pause
			try := fallbackTry{c.fallbackOf(b), b.Agent.Environment, b.Freedom(), pause.Since.UnixNano(), pause.Tries}
			if _, underWay := busy.Load(b.ID); underWay || tried[b.ID] == try || !fallsBack(b, try.to) {
				continue
			}
			tried[b.ID] = try
			busy.Store(b.ID, true)
			running.Go(func() {
				c.fallBack(ctx, b, try.to)
				busy.Delete(b.ID)
				service.Signal(cued)
			})
		}
	}
	return nil
}

func (c *Changer) fallbackOf(b projections.Mailbox) bus.Fallback {
	if to := cmp.Or(b.Agent.Fallback, c.fallback); b.Hosted() && to != bus.NoFallback {
		return to
	}
	return ""
}

// fallsBack reports whether an agent at a limit has somewhere else to go, and should go now.
func fallsBack(b projections.Mailbox, to bus.Fallback) bool {
	name, model := to.Split()
	there := name == b.Agent.Harness && (model == "" || model == b.Agent.Model)
	until := b.Delivery.Pause.Until
	return to != "" && !there && !b.Outside() && (b.Turn == nil || until.IsZero() || time.Until(until) > briefLimit)
}

func (c *Changer) fallBack(ctx context.Context, b projections.Mailbox, to bus.Fallback) {
	name, model := to.Split()
	err := c.change(ctx, b, bus.Change{Harness: &name, Model: &model}, byLimit)
	if err == nil || errors.Is(err, errLimitOver) || ctx.Err() != nil {
		return
	}
	_, unlogged := client.Call(ctx, c.host.Client, bus.RecordSetback, bus.Setback{
		Kind: bus.FallbackProblem, ID: delivery.FallbackSetback(b.ID), Mailbox: b.ID, Reason: fmt.Sprintf("it met a usage limit, and did not fall back to %s: %v", to, err),
	})
	if unlogged != nil {
		slog.Warn("an agent did not fall back", "agent", b.ID, "error", errors.Join(err, unlogged))
	}
}
