// Package control serves the routes that concern the daemon as a whole.
package control

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// Control describes the daemon, and stops it when its owner asks.
type Control struct {
	store      *projections.Store
	cues       *service.Cues
	self       bus.Daemon
	stopped    chan struct{}
	stop       func()
	endsAgents atomic.Bool
	// listening reports whether some client still subscribes to a subject.
	listening func(subject string) bool
}

// New adds the routes to mux. self is the daemon less what the projections know.
func New(mux *service.Mux, store *projections.Store, cues *service.Cues, self bus.Daemon, listening func(string) bool) *Control {
	c := &Control{store: store, cues: cues, self: self, listening: listening, stopped: make(chan struct{})}
	c.stop = sync.OnceFunc(func() { close(c.stopped) })
	service.Handle(mux, bus.DaemonStatus, func(context.Context, bus.Caller, bus.None) (bus.Daemon, error) { return c.describe() })
	service.Handle(mux, bus.StopDaemon, c.serveStop)
	return c
}

// Run returns when the owner has asked for a stop, or ctx ends.
func (c *Control) Run(ctx context.Context) error {
	select {
	case <-c.stopped:
	case <-ctx.Done():
	}
	return nil
}

// EndsAgents reports whether the owner has asked for a stop that leaves nothing running.
func (c *Control) EndsAgents() bool { return c.endsAgents.Load() }

func (c *Control) describe() (bus.Daemon, error) {
	return projections.Query(c.store, func(v *projections.View) (bus.Daemon, error) {
		self := c.self
		self.Events, self.Machine = v.Position(), v.Machine().Name
		return self, nil
	})
}

func (c *Control) serveStop(ctx context.Context, _ bus.Caller, q bus.Shutdown) (bus.Daemon, error) {
	if err := c.cues.Until(ctx, service.AnyMailbox, func() (bool, error) { return c.mayStop(q) }); err != nil {
		return bus.Daemon{}, err
	}
	if !q.Keep {
		c.endsAgents.Store(true)
	}
	defer c.stop()
	return c.describe()
}

// mayStop is false, with no error, while the request should wait.
func (c *Control) mayStop(q bus.Shutdown) (bool, error) {
	if q.Force || q.Keep && !q.WhenIdle {
		return true, nil
	}
	if q.Waiter != "" && !c.listening(q.Waiter) {
		return false, bus.Errorf(bus.Failed, "nobody subscribes to %s, so the daemon stays", q.Waiter)
	}
	busy, err := projections.Look(c.store, delivery.Busy)
	if err == nil && len(busy) > 0 && !q.WhenIdle {
		err = bus.Errorf(bus.Busy, "busy agents: %s; use --when-idle to wait for them, or --force to cut their turns short", strings.Join(busy, ", "))
	}
	return len(busy) == 0, err
}
