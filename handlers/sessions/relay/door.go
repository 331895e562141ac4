// Package relay is the door to somebody's own Claude Code. Such a session
// answers whoever sent it a message, so each sender's mail comes from a relay:
// a real Claude Code process whose model is this package's endpoint.
package relay

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/handlers/harness"
	"supercode/projections"
)

// Options are what a Door needs.
type Options struct {
	Store  *projections.Store
	Client *client.Client
	Cues   *service.Cues
	Base   harness.Base
	// IdleTimeout is how long an unused relay lives, unless it still expects something.
	IdleTimeout time.Duration
}

// Door is the sessions.Sender of bus.RelayDoor.
type Door struct {
	Options
	endpoint *Endpoint
	// review asks for a look at the relays.
	review  chan struct{}
	workers sync.WaitGroup
	backlog backlog

	mu     sync.Mutex
	relays map[identity]*relay
	// running also counts the relays that have retired but not yet ended.
	running int
	// freed is closed and replaced whenever there may be room for another relay.
	freed  chan struct{}
	closed bool
	// ended are Door.keep's, once they are listed here.
	ended []*endedRelay
}

// New binds the endpoint. Run must be called, and releases it.
func New(options Options) (*Door, error) {
	if err := os.RemoveAll(options.Base.Home.Path(relaysDir)); err != nil {
		return nil, err
	}
	endpoint, err := Listen(options.Base.Home)
	if err != nil {
		return nil, err
	}
	return &Door{
		Options: options, endpoint: endpoint,
		review: make(chan struct{}, 1), relays: map[identity]*relay{}, freed: make(chan struct{}),
	}, nil
}

// Recover withdraws the sends that were queued for an earlier daemon's relays,
// which ended with it. Their attempts are in doubt, until a transcript tells.
// It also files the replies that those relays had not passed on.
func (d *Door) Recover(ctx context.Context) error {
	owed, err := projections.Look(d.Store, (*projections.View).RelaysOwed)
	for _, id := range owed {
		// A full disk must not stop the start. No relay has that id again, so the send can wait for the next.
		if _, err := client.Call(ctx, d.Client, bus.TakeRelaySend, id); err != nil {
			slog.Warn("an earlier relay's send was not withdrawn", "error", err)
		}
	}
	d.inherit(ctx)
	return err
}

// Run serves the endpoint and keeps the relays until ctx ends, then ends them.
func (d *Door) Run(ctx context.Context) error {
	d.Cues.Listen(func(kind bus.EventType, _ string) {
		if kind == bus.SessionChanged || kind == bus.SessionRegistered || kind == bus.TurnClosed || kind == bus.MailEvent(bus.Held) || kind == bus.MailEvent(bus.MailFailed) {
			service.Signal(d.review)
		}
	})
	// The endpoint outlasts the relays, whose last replies it files.
	serving, stopServing := context.WithCancel(context.Background())
	keeping, stopKeeping := context.WithCancel(ctx)
	defer stopKeeping()
	served := make(chan error, 1)
	go func() {
		served <- d.endpoint.Serve(serving)
		stopKeeping()
	}()
	d.keep(keeping)

	d.mu.Lock()
	d.closed = true
	for _, r := range d.relays {
		d.retire(r)
	}
	d.mu.Unlock()
	d.workers.Wait()
	stopServing()
	return <-served
}

// keep retires idle relays and salvages replies.
func (d *Door) keep(ctx context.Context) {
	for {
		var pause time.Duration
		next := d.retireIdle(time.Now())
		if next = earlier(next, d.salvage(ctx, time.Now())); !next.IsZero() {
			pause = max(1, time.Until(next))
		}
		if !service.Sleep(ctx, d.review, pause) {
			return
		}
	}
}

// earlier gives the first of two deadlines, of which zero means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// look runs a query that cannot fail by itself.
func (d *Door) look(query func(*projections.View)) error {
	_, err := projections.Query(d.Store, func(v *projections.View) (bus.None, error) {
		query(v)
		return bus.None{}, nil
	})
	return err
}
