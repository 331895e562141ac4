// Package frontend serves every hosted runtime to editors and other frontends,
// over HTTP on loopback. It stores nothing of a conversation: events are the
// turn log's outputs, and actions are the routes of the runtimes.
package frontend

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/api/turns"
	"supercode/projections"
)

const (
	portName = "frontend"
	basePath = "/runtimes/"
)

// Pinner keeps a runtime from being stopped for idleness, until release is called.
type Pinner interface {
	Pin(mailbox string) (release func())
}

// Options are what a Server works with.
type Options struct {
	Home   home.Dir
	Store  *projections.Store
	Client *client.Client
	Cues   *service.Cues
	Turns  turns.Turns
	Host   Pinner
	// Stopping ends when the daemon begins to stop. The port stays open until the runtimes have ended.
	Stopping context.Context
}

// Server serves the protocol. It opens no port until somebody has asked for an endpoint.
type Server struct {
	Options
	opened chan net.Listener

	mu       sync.Mutex
	address  string // empty until it listens
	secret   []byte
	sessions map[string]*session // by mailbox
}

// New gives a Server, and adds its routes to mux.
func New(mux *service.Mux, options Options) *Server {
	s := &Server{Options: options, opened: make(chan net.Listener, 1), sessions: map[string]*session{}}
	service.Handle(mux, bus.OpenEndpoint, s.openEndpoint)
	service.Handle(mux, bus.FindEndpoint, s.findEndpoint)
	return s
}

// Prepare listens again where an earlier daemon did.
func (s *Server) Prepare(context.Context) error {
	if httpserve.Recorded(s.Home, portName) {
		// Mail does not depend on this port, and the next request for an endpoint tries again.
		if err := s.listen(); err != nil {
			slog.Warn("frontends cannot attach", "error", err)
		}
	}
	return nil
}

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+basePath+"{mailbox}"+protocol.RPCPath, s.serveRPC)
	routes.HandleFunc("GET "+basePath+"{mailbox}"+protocol.EventsPath, s.serveEvents)
	select {
	case listener := <-s.opened:
		return httpserve.Serve(ctx, listener, routes)
	case <-ctx.Done():
		return nil
	}
}

func (s *Server) stopping() bool { return s.Stopping.Err() != nil }

func (s *Server) listen() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.address != "" {
		return nil
	}
	secret, err := readSecret(s.Home)
	if err != nil {
		return err
	}
	listener, err := httpserve.Listen(s.Home, portName, httpserve.Host)
	if err != nil {
		return err
	}
	s.address, s.secret = httpserve.URL(listener), secret
	s.opened <- listener
	return nil
}

func (s *Server) findEndpoint(ctx context.Context, caller bus.Caller, q bus.Target) (bus.Endpoint, error) {
	runtime, err := client.Call(ctx, s.Client, bus.DescribeRuntime, q)
	switch {
	case err != nil:
		return bus.Endpoint{}, err
	case runtime.SessionID == "":
		return s.openEndpoint(ctx, caller, q)
	}
	return s.receipt(runtime.Mailbox)
}

func (s *Server) openEndpoint(ctx context.Context, _ bus.Caller, q bus.Target) (bus.Endpoint, error) {
	runtime, err := client.Call(ctx, s.Client, bus.StartRuntime, q)
	if err != nil {
		return bus.Endpoint{}, err
	}
	return s.receipt(runtime.Mailbox)
}

func (s *Server) receipt(mailbox string) (bus.Endpoint, error) {
	if err := s.listen(); err != nil {
		return bus.Endpoint{}, err
	}
	agent, err := s.agent(mailbox)
	digest := sha256.Sum256([]byte(agent.token))
	return bus.Endpoint{
		Name: "supercode-live://" + hex.EncodeToString(digest[:16]), BaseURL: s.address + basePath + agent.Mailbox, Token: agent.token,
		SessionID: agent.SessionID, RuntimeSessionID: agent.SessionID,
		Source: bus.Source{Harness: agent.Harness, SessionID: agent.SessionID, Workspace: agent.Cwd},
	}, err
}
