// Package jsonrpc is JSON-RPC: one end of a connection over any transport that
// carries whole messages, and the serving of one call over HTTP.
package jsonrpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
)

// Version is the "jsonrpc" member of peers that require one.
const Version = "2.0"

// MethodNotFound is the standard code of a call that the peer does not serve.
const MethodNotFound = -32601

// ErrClosed is the error of a call whose connection ended with no other cause.
var ErrClosed = errors.New("the connection has ended")

// Error is the other end's refusal of a call.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Request is a call from the other end or, if it has no ID, a notification.
type Request struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
}

// Empty is parameters or a result with no members, or none of interest.
type Empty struct{}

// message is every kind of message; T is the type of its parameters or result.
type message[T any] struct {
	Version string          `json:"jsonrpc,omitempty"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  *T              `json:"params,omitempty"`
	Result  *T              `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Peer is one end of a connection. Its owner reads the transport, gives each
// message to Receive, and calls Close at the end. Set the fields before use.
type Peer struct {
	// Version is sent with every message unless it is empty.
	Version string
	// Send writes one message. Calls to it do not overlap.
	Send func(message []byte) error
	// Handle takes requests and notifications, in order, inside Receive. So it must not wait for a Call.
	Handle func(Request)

	sending sync.Mutex

	mu      sync.Mutex
	lastID  uint64
	pending map[string]func(json.RawMessage, error)
	closed  error
}

// Receive dispatches one message, and keeps no reference to data. It ignores
// what is not JSON-RPC, such as a wrapper script's banner.
func (p *Peer) Receive(data []byte) {
	var m message[json.RawMessage]
	if json.Unmarshal(data, &m) != nil {
		return
	}
	body := *cmp.Or(m.Params, m.Result, new(json.RawMessage("null")))
	if m.Method != "" {
		if string(m.ID) == "null" {
			m.ID = nil
		}
		p.Handle(Request{ID: m.ID, Method: m.Method, Params: body})
	} else if m.Error != nil {
		p.settle(string(m.ID), nil, m.Error)
	} else if m.Result != nil || hasResult(data) {
		p.settle(string(m.ID), body, nil)
	}
}

// hasResult tells a response whose result is null from other JSON with an id, such as a log record.
func hasResult(data []byte) bool {
	var m struct{ Result json.RawMessage }
	return json.Unmarshal(data, &m) == nil && m.Result != nil
}

func (p *Peer) settle(id string, result json.RawMessage, err error) {
	p.mu.Lock()
	done := p.pending[id]
	delete(p.pending, id)
	p.mu.Unlock()
	if done != nil {
		done(result, err)
	}
}

// Close fails the calls that wait, and all later ones, with cause or else ErrClosed.
func (p *Peer) Close(cause error) {
	p.mu.Lock()
	p.closed = cmp.Or(p.closed, cause, ErrClosed)
	pending, err := p.pending, p.closed
	p.pending = nil
	p.mu.Unlock()
	for _, done := range pending {
		done(nil, err)
	}
}

// Go sends a call, and calls done exactly once. For a response that is inside
// Receive, so done is in order with the notifications around it.
func Go[Result, Params any](p *Peer, method string, params Params, done func(Result, error)) {
	decode := func(raw json.RawMessage, err error) {
		var result Result
		if err == nil {
			if err = json.Unmarshal(raw, &result); err != nil {
				err = fmt.Errorf("unexpected result of %s: %w", method, err)
			}
		}
		done(result, err)
	}
	p.mu.Lock()
	if err := p.closed; err != nil {
		p.mu.Unlock()
		decode(nil, err)
		return
	}
	if p.pending == nil {
		p.pending = map[string]func(json.RawMessage, error){}
	}
	p.lastID++
	id := strconv.FormatUint(p.lastID, 10)
	p.pending[id] = decode
	p.mu.Unlock()
	if err := send(p, message[Params]{ID: json.RawMessage(id), Method: method, Params: &params}); err != nil {
		p.settle(id, nil, err)
	}
}

// Call sends a call and waits for its response. ctx also bounds a write that
// the other end does not read; that write ends with the transport.
func Call[Result, Params any](ctx context.Context, p *Peer, method string, params Params) (Result, error) {
	type outcome struct {
		result Result
		err    error
	}
	responded := make(chan outcome, 1)
	if ctx.Err() == nil {
		go Go(p, method, params, func(result Result, err error) { responded <- outcome{result, err} })
	}
	select {
	case r := <-responded:
		return r.result, r.err
	case <-ctx.Done():
		var none Result
		return none, fmt.Errorf("no response to %s: %w", method, ctx.Err())
	}
}

// Notify sends a notification.
func Notify[Params any](p *Peer, method string, params Params) error {
	return send(p, message[Params]{Method: method, Params: &params})
}

// Reply answers the Request with that ID.
func Reply[Result any](p *Peer, id json.RawMessage, result Result) error {
	return send(p, message[Result]{ID: id, Result: &result})
}

// Refuse answers the Request with that ID with an error.
func Refuse(p *Peer, id json.RawMessage, code int, text string) error {
	return send(p, message[Empty]{ID: id, Error: &Error{Code: code, Message: text}})
}

func send[T any](p *Peer, m message[T]) error {
	m.Version = p.Version
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	p.sending.Lock()
	defer p.sending.Unlock()
	return p.Send(data)
}
