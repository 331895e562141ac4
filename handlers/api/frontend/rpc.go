package frontend

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"supercode/bus"
	"supercode/bus/sys/httpserve"
	"supercode/bus/turnlog"
	protocol "supercode/bus/wire/frontend"
)

// method is one row of the table below.
type method struct {
	name  string
	needs protocol.Permission
	serve func(*visit, context.Context, json.RawMessage) (json.RawMessage, error)
}

func methods() []method {
	return []method{
		offer(protocol.Describe, protocol.Observe, (*visit).describe),
		offer(protocol.Attach, protocol.Observe, (*visit).attach),
		offer(protocol.SendInput, protocol.Interact, (*visit).sendInput),
		offer(protocol.Submit, protocol.Interact, (*visit).submit),
		offer(protocol.Steer, protocol.Interact, (*visit).steer),
		offer(protocol.Interrupt, protocol.Interact, (*visit).interrupt),
		offer(protocol.Respond, protocol.Approve, (*visit).respond),
		offer(protocol.ReadLease, protocol.Observe, onLease(func(*lease, string) error { return nil })),
		offer(protocol.AcquireControl, protocol.Interact, onLease(func(l *lease, id string) error { return l.acquire(id, false) })),
		offer(protocol.TakeControl, protocol.Interact, onLease(func(l *lease, id string) error { return l.acquire(id, true) })),
		offer(protocol.Heartbeat, anyone, onLease((*lease).heartbeat)),
		offer(protocol.Detach, anyone, onLease(func(l *lease, id string) error { l.detach(id); return nil })),
		offer(protocol.Close, protocol.Terminate, (*visit).close),
		offer(protocol.Invoke, anyone, (*visit).unsupported),
		offer(protocol.StopTask, anyone, (*visit).unsupported),
	}
}

func offer[Params, Result any](name protocol.Method[Params, Result], needs protocol.Permission, serve func(*visit, context.Context, Params) (Result, error)) method {
	return method{string(name), needs, func(v *visit, ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
		var params Params
		if len(raw) > 0 && string(raw) != "[]" {
			if err := json.Unmarshal(raw, &params); err != nil {
				return nil, protocol.Errorf(protocol.InvalidArgument, "the params of %s cannot be read: %v", name, err)
			}
		}
		result, err := serve(v, ctx, params)
		if err != nil {
			return nil, err
		}
		return bus.Encode(result)
	}}
}

func onLease(change func(l *lease, client string) error) func(*visit, context.Context, protocol.None) (protocol.Lease, error) {
	return func(v *visit, _ context.Context, _ protocol.None) (protocol.Lease, error) {
		err := change(v.lease, v.id)
		return v.lease.snapshot(), err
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

// parseCall reads a request's body, and finds its method.
func parseCall(body io.Reader) (call protocol.Call, _ method, _ error) {
	refuse := func(name protocol.ErrorName, code int, message string) (protocol.Call, method, error) {
		return call, method{}, &protocol.Error{Name: name, Code: code, Message: message}
	}
	data, err := httpserve.ReadBody(body)
	if errors.Is(err, httpserve.ErrTooLarge) {
		return refuse(protocol.InvalidArgument, protocol.CodeRequest, err.Error()+"; send fewer or smaller images")
	}
	if err != nil {
		return refuse(protocol.Transport, protocol.CodeRequest, "the request did not arrive whole: "+err.Error())
	}
	err = json.Unmarshal(data, &call)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return refuse(protocol.InvalidArgument, protocol.CodeParse, "the request is not JSON: "+err.Error())
	}
	if err != nil || call.Method == "" {
		return refuse(protocol.InvalidArgument, protocol.CodeRequest, `a request is one JSON object, with "method" and perhaps "id" and "params"`)
	}
	for _, m := range methods() {
		if m.answers(call.Method) {
			return call, m, nil
		}
	}
	return refuse(protocol.UnsupportedAction, protocol.CodeMethod, "there is no method "+bus.Clip(call.Method, bus.MaxKey)+"; their names begin with "+protocol.MethodPrefix)
}

func (s *Server) serveRPC(w http.ResponseWriter, r *http.Request) {
	v, err := s.admit(r)
	if err != nil {
		writeAnswer(w, protocol.Answer{Error: s.explain(err)})
		return
	}
	call, m, err := parseCall(r.Body)
	answer := protocol.Answer{ID: call.ID}
	if err == nil {
		err = v.introduce(r.Header, m.needs)
	}
	if err == nil && s.stopping() && m.needs != anyone && m.needs != protocol.Observe {
		err = protocol.Errorf(protocol.Transport, "the daemon is stopping, so this was not done; call again when it is back")
	}
	if err == nil {
		answer.Result, err = m.serve(v, r.Context(), call.Params)
	}
	if err != nil {
		answer.Error = s.explain(err)
		answer.Error.Operation = m.name
	}
	writeAnswer(w, answer)
}

func writeAnswer(w http.ResponseWriter, answer protocol.Answer) {
	answer.Version = "2.0"
	status := http.StatusOK
	if answer.Error != nil && answer.Error.Name == protocol.Unauthenticated {
		status = http.StatusUnauthorized
	}
	httpserve.WriteJSON(w, status, answer)
}

// explain puts an error in the protocol's terms.
func (s *Server) explain(err error) *protocol.Error {
	if known, ok := errors.AsType[*protocol.Error](err); ok {
		return known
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
