// Package provider serves the provider protocol, by which a remote app drives
// hosted agents. It is a door: agents, turns and their output are the daemon's
// own, and all that it adds is keys, and events that say what is a tenant's.
package provider

import (
	"context"
	"log/slog"
	"sync"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/handlers/api/turns"
	"supercode/handlers/harness"
	"supercode/projections"
)

// Options are what a Door works with.
type Options struct {
	Home        home.Dir
	Settings    home.Provider
	Store       *projections.Store
	Client      *client.Client
	Turns       turns.Turns
	Base        harness.Base
	FindHarness func(name string) (harness.Harness, error)
}

// Door is the provider API.
type Door struct {
	Options
	// ctx ends when the daemon begins to shut down.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// summaries has room for each model call that may run at once.
	summaries chan struct{}

	// admin is held while keys and the listener change.
	admin    sync.Mutex
	listener *listener
	problem  error // why nothing listens, although there are keys

	// mu guards these, and Settings.
	mu      sync.Mutex
	keys    []*key
	tenants map[string]*tenant
}

// New gives a Door, and adds the routes of keys to mux. Prepare must come before Run.
func New(mux *service.Mux, options Options) *Door {
	d := &Door{Options: options, tenants: map[string]*tenant{}, summaries: make(chan struct{}, maxSummaries)}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	service.Handle(mux, bus.CreateKey, d.createKey)
	service.Handle(mux, bus.ListKeys, d.listKeys)
	service.Handle(mux, bus.RevokeKeys, d.revokeKeys)
	return d
}

// Prepare takes up the turns that an earlier daemon left open, and listens if there are keys.
// Mail does not need this door, so a door that cannot open does not stop the daemon.
func (d *Door) Prepare(context.Context) error {
	open, err := projections.Look(d.Store, (*projections.View).OpenTenantTurns)
	if err != nil {
		return err
	}
	for _, record := range open {
		if _, err := d.tenant(record.Tenant).find(record.ID); err != nil {
			return err
		}
	}
	d.admin.Lock()
	defer d.admin.Unlock()
	d.problem = d.loadKeys()
	if d.problem == nil && len(d.keys) > 0 {
		d.problem = d.listen(d.settings())
	}
	if d.problem != nil {
		slog.Error("the provider API is not served", "error", d.problem)
	}
	return nil
}

// Run waits for ctx to end, then ends every stream. Running turns stay open for the next daemon.
func (d *Door) Run(ctx context.Context) error {
	<-ctx.Done()
	d.mu.Lock()
	d.cancel()
	d.mu.Unlock()
	d.running.Wait()
	return nil
}

// spawn runs task in a goroutine that Run waits for. It fails once the daemon is stopping.
func (d *Door) spawn(task func()) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return errStopping
	}
	d.running.Go(task)
	return nil
}

func (d *Door) settings() home.Provider {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.Settings
}
