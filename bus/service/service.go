// Package service is the daemon's side of the bus: it serves routes, and turns
// events into cues.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"

	"github.com/nats-io/nats.go"

	"supercode/bus"
)

// Mux serves routes. Handlers add theirs while they are constructed, so that
// every route is there before the first client is let in.
type Mux struct {
	// Greet, if set, sees every caller before its request is served.
	Greet func(context.Context, bus.Caller)

	conn          *nats.Conn
	mayAdminister func(bus.Caller) error
	ctx           context.Context
	cancel        context.CancelFunc

	mu      sync.Mutex
	err     error
	serving sync.WaitGroup
}

// NewMux gives a Mux on conn. mayAdminister gives the refusal, if any, of a caller on an owner-only route.
func NewMux(conn *nats.Conn, mayAdminister func(bus.Caller) error) *Mux {
	ctx, cancel := context.WithCancel(context.Background())
	return &Mux{conn: conn, mayAdminister: mayAdminister, ctx: ctx, cancel: cancel}
}

// Err reports a route that could not be subscribed.
func (m *Mux) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err
}

// Close cancels the requests being served and waits for them. They get no
// reply, so their clients repeat them to the next daemon.
func (m *Mux) Close() {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.serving.Wait()
}

// Handle serves a route, each request in a goroutine of its own.
func Handle[Request, Reply any](m *Mux, route bus.Route[Request, Reply], serve func(context.Context, bus.Caller, Request) (Reply, error)) {
	HandleInOrder(m, route, func(ctx context.Context, caller bus.Caller, request Request) func() (Reply, error) {
		return func() (Reply, error) { return serve(ctx, caller, request) }
	})
}

// HandleInOrder calls begin for each caller's requests in the order of their
// arrival, then what it returns. No caller waits for another.
func HandleInOrder[Request, Reply any](m *Mux, route bus.Route[Request, Reply], begin func(context.Context, bus.Caller, Request) func() (Reply, error)) {
	var callers lines
	_, err := m.conn.Subscribe(route.Subject, func(msg *nats.Msg) {
		if !m.enter() {
			return
		}
		place := callers.join(msg.Header.Get(bus.CallerHeader))
		go func() {
			defer m.serving.Done()
			place.await()
			var request Request
			caller, err := m.admit(msg, route.OwnerOnly)
			if err == nil && len(msg.Data) > 0 {
				err = decode(msg, &request)
			}
			finish := func() (none Reply, _ error) { return none, err }
			if err == nil {
				finish = begin(m.ctx, caller, request)
			}
			place.leave()
			reply, err := finish()
			if err == nil || m.ctx.Err() == nil && !errors.Is(err, bus.ErrRestarting) {
				respond(msg, reply, err)
			}
		}()
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.err = errors.Join(m.err, err)
}

func (m *Mux) enter() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return false
	}
	m.serving.Add(1)
	return true
}

func (m *Mux) admit(msg *nats.Msg, ownerOnly bool) (bus.Caller, error) {
	var caller bus.Caller
	header := msg.Header.Get(bus.CallerHeader)
	if header == "" {
		return caller, nil
	}
	if err := json.Unmarshal([]byte(header), &caller); err != nil {
		return caller, bus.Errorf(bus.Invalid, "the %s header is not valid JSON: %v", bus.CallerHeader, err)
	}
	if m.Greet != nil {
		m.Greet(m.ctx, caller)
	}
	if ownerOnly {
		return caller, m.mayAdminister(caller)
	}
	return caller, nil
}

func respond[Reply any](msg *nats.Msg, reply Reply, err error) {
	if msg.Reply == "" {
		return
	}
	answer := &nats.Msg{Header: nats.Header{bus.VersionHeader: {bus.Version}}}
	if err == nil {
		answer.Data, err = bus.Encode(reply)
	}
	if err == nil && len(answer.Data) > bus.MaxPayload-1024 {
		err = errors.New("the reply is too large for the bus; ask for less")
	}
	if err != nil {
		failure := &bus.Error{Code: bus.CodeOf(err), Message: err.Error()}
		answer.Header.Set(bus.ErrorHeader, string(failure.Code))
		answer.Data, err = bus.Encode(bus.Failure{Error: failure})
	}
	if err == nil {
		err = msg.RespondMsg(answer)
	}
	if err != nil {
		slog.Warn("a reply was not sent", "subject", msg.Subject, "error", err)
	}
}
