package frontend

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"supercode/bus"
	"supercode/bus/turnlog"
	protocol "supercode/bus/wire/frontend"
	"supercode/bus/wire/jsonrpc"
)

// method is one row of the table below.
type method struct {
	name  string
	needs protocol.Permission
	serve func(*request, context.Context, json.RawMessage) (json.RawMessage, error)
}

func methods() []method {
	return []method{
		offer(protocol.Describe, protocol.Observe, (*request).describe),
		offer(protocol.Attach, protocol.Observe, (*request).attach),
		offer(protocol.SendInput, protocol.Interact, (*request).sendInput),
		offer(protocol.Submit, protocol.Interact, (*request).submit),
		offer(protocol.Steer, protocol.Interact, (*request).steer),
		offer(protocol.Interrupt, protocol.Interact, (*request).interrupt),
		offer(protocol.Respond, protocol.Approve, (*request).respond),
		offer(protocol.ReadLease, protocol.Observe, onLease(func(*lease, string) error { return nil })),
		offer(protocol.AcquireControl, protocol.Interact, onLease(func(l *lease, id string) error { return l.acquire(id, false) })),
		offer(protocol.TakeControl, protocol.Interact, onLease(func(l *lease, id string) error { return l.acquire(id, true) })),
		offer(protocol.Heartbeat, anyone, onLease((*lease).heartbeat)),
		offer(protocol.Detach, anyone, onLease(func(l *lease, id string) error { l.detach(id); return nil })),
		offer(protocol.Close, protocol.Terminate, (*request).close),
		offer(protocol.Invoke, anyone, (*request).unsupported),
		offer(protocol.StopTask, anyone, (*request).unsupported),
	}
}

func offer[Params, Result any](name protocol.Method[Params, Result], needs protocol.Permission, serve func(*request, context.Context, Params) (Result, error)) method {
	return method{string(name), needs, func(q *request, ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
		params, err := jsonrpc.ReadParams[Params](raw)
		if err != nil {
			return nil, err
		}
		result, err := serve(q, ctx, params)
		if err != nil {
			return nil, err
		}
		return bus.Encode(result)
	}}
}

func onLease(change func(l *lease, client string) error) func(*request, context.Context, protocol.None) (protocol.Lease, error) {
	return func(q *request, _ context.Context, _ protocol.None) (protocol.Lease, error) {
		err := change(q.session.lease, q.client)
		return q.session.lease.snapshot(), err
	}
}

// answers reports whether m goes by that name: its full one, or the one that it had before version 2.
func (m method) answers(name string) bool {
	switch m.name {
	case string(protocol.Submit), string(protocol.Interrupt), string(protocol.Steer), string(protocol.Respond):
		return name == protocol.MethodPrefix+m.name || name == m.name
	case string(protocol.StopTask):
		return name == protocol.MethodPrefix+m.name
	}
	return name == protocol.MethodPrefix+m.name || name == "frontend."+m.name
}

func findMethod(name string) (method, error) {
	for _, m := range methods() {
		if m.answers(name) {
			return m, nil
		}
	}
	err := protocol.Errorf(protocol.UnsupportedAction, "there is no method %s; their names begin with %s", bus.Clip(name, bus.MaxKey), protocol.MethodPrefix)
	err.Code = jsonrpc.MethodNotFound
	return method{}, err
}

func (s *Server) serveRPC(w http.ResponseWriter, r *http.Request) {
	q, err := s.admit(r)
	if err != nil {
		s.refuse(w, nil, "", err)
		return
	}
	var m method
	var result json.RawMessage
	call, err := jsonrpc.ReadRequest(r.Body)
	if err == nil {
		m, err = findMethod(call.Method)
	}
	if err == nil {
		err = q.introduce(r.Header, m.needs)
	}
	if err == nil && s.stopping() && m.needs != anyone && m.needs != protocol.Observe {
		err = protocol.Errorf(protocol.Transport, "the daemon is stopping, so this was not done; call again when it is back")
	}
	if err == nil {
		result, err = m.serve(q, r.Context(), call.Params)
	}
	if err != nil {
		s.refuse(w, call.ID, m.name, err)
		return
	}
	jsonrpc.WriteResult(w, call.ID, result)
}

func (s *Server) refuse(w http.ResponseWriter, id json.RawMessage, operation string, err error) {
	refusal, status := s.explain(err), http.StatusOK
	refusal.Operation = operation
	if refusal.Name == protocol.Unauthenticated {
		status = http.StatusUnauthorized
	}
	jsonrpc.WriteError(w, status, id, refusal)
}

// explain puts an error in the protocol's terms.
func (s *Server) explain(err error) *protocol.Error {
	if known, ok := errors.AsType[*protocol.Error](err); ok {
		return known
	}
	if malformed, ok := errors.AsType[*jsonrpc.Error](err); ok {
		refusal := &protocol.Error{Name: protocol.InvalidArgument, Code: malformed.Code, Message: malformed.Message}
		if malformed.Code == jsonrpc.Incomplete {
			refusal.Name = protocol.Transport
		}
		return refusal
	}
	name := protocol.Execution
	switch code := bus.CodeOf(err); {
	case code == bus.Invalid:
		name = protocol.InvalidArgument
	case code == bus.NotFound, errors.Is(err, turnlog.ErrCursor):
		name = protocol.NotFound
	case code == bus.Busy:
		name = protocol.Busy
	case code == bus.Unsupported:
		name = protocol.UnsupportedAction
	case s.stopping():
		return protocol.Errorf(protocol.Transport, "the daemon is stopping; when it is back, attach to see what became of this")
	}
	return protocol.Errorf(name, "%s", err)
}
