// Package provider serves the provider protocol, by which a remote app drives
// hosted agents. Its agents, turns and their output are the daemon's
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

// Options are what a Server works with.
type Options struct {
	Home        home.Dir
	Settings    home.Provider
	Store       *projections.Store
	Client      *client.Client
	Turns       turns.Turns
	Base        harness.Base
	FindHarness func(name string) (harness.Harness, error)
}

// Server is the provider API.
type Server struct {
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

// New gives a Server, and adds the routes of keys to mux. Prepare must come before Run.
func New(mux *service.Mux, options Options) *Server {
	s := &Server{Options: options, tenants: map[string]*tenant{}, summaries: make(chan struct{}, maxSummaries)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	service.Handle(mux, bus.CreateKey, s.createKey)
	service.Handle(mux, bus.ListKeys, s.listKeys)
	service.Handle(mux, bus.RevokeKeys, s.revokeKeys)
	return s
}

// Prepare takes up the turns that an earlier daemon left open, and listens if there are keys.
// Mail does not need this API, so a port that cannot be opened does not stop the daemon.
func (s *Server) Prepare(context.Context) error {
	open, err := projections.Look(s.Store, (*projections.View).OpenTenantTurns)
	if err != nil {
		return err
	}
	for _, record := range open {
		if _, err := s.tenant(record.Tenant).find(record.ID); err != nil {
			return err
		}
	}
	s.admin.Lock()
	defer s.admin.Unlock()
	s.problem = s.loadKeys()
	if s.problem == nil && len(s.keys) > 0 {
		s.problem = s.listen(s.settings())
	}
	if s.problem != nil {
		slog.Error("the provider API is not served", "error", s.problem)
	}
	return nil
}

// Run waits for ctx to end, then ends every stream. Running turns stay open for the next daemon.
func (s *Server) Run(ctx context.Context) error {
	<-ctx.Done()
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

// spawn runs task in a goroutine that Run waits for. It fails once the daemon is stopping.
func (s *Server) spawn(task func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return errStopping
	}
	s.running.Go(task)
	return nil
}

func (s *Server) settings() home.Provider {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Settings
}
