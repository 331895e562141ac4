package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"supercode/bus"
	"supercode/bus/sys/httpserve"
	"supercode/bus/wire/jsonrpc"
)

// call is one request of a tenant.
type call struct {
	server *Server
	tenant *tenant
	key    *key
	id     json.RawMessage
	w      http.ResponseWriter
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/" {
		http.Error(w, "not found: the provider API is POST /", http.StatusNotFound)
		return
	}
	// The protocol allows a key with no scheme before it.
	c := &call{server: s, w: w, key: s.authenticate(cmp.Or(httpserve.Bearer(r), r.Header.Get("Authorization")))}
	if c.key == nil {
		c.refuse(errNoKey)
		return
	}
	c.tenant = s.tenant(c.key.Tenant)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(c.key.valid, cancel)()

	request, err := jsonrpc.ReadRequest(r.Body)
	c.id = request.ID
	// A key can be revoked while its body is on the way.
	if err == nil && c.key.valid.Err() != nil {
		err = errNoKey
	}
	if err == nil {
		err = c.dispatch(ctx, request)
	}
	if err != nil {
		c.refuse(err)
	}
}

// dispatch gives an error only if it has written nothing.
func (c *call) dispatch(ctx context.Context, request jsonrpc.Request) error {
	switch params := request.Params; request.Method {
	case "agent.list":
		return answer(ctx, c, params, c.list)
	case "agent.send":
		return withParams(ctx, params, c.send)
	case "agent.history":
		return withParams(ctx, params, c.history)
	case "turn.cancel":
		return answer(ctx, c, params, c.tenant.cancelTurn)
	case "agent.create":
		return answer(ctx, c, params, c.create)
	case "agent.rename":
		return answer(ctx, c, params, c.rename)
	case "agent.delete":
		return answer(ctx, c, params, c.delete)
	case "agent.recap":
		return answer(ctx, c, params, c.recap)
	}
	return faultf(unsupported, "there is no method %.80q; there are agent.list, agent.send, agent.history, turn.cancel, agent.create, agent.rename, agent.delete and agent.recap", request.Method)
}

// withParams calls a method that writes its own reply.
func withParams[Params any](ctx context.Context, text json.RawMessage, method func(context.Context, Params) error) error {
	params, err := jsonrpc.ReadParams[Params](text)
	if err != nil {
		return err
	}
	return method(ctx, params)
}

func answer[Params, Result any](ctx context.Context, c *call, text json.RawMessage, method func(context.Context, Params) (Result, error)) error {
	return withParams(ctx, text, func(ctx context.Context, params Params) error {
		result, err := method(ctx, params)
		if err == nil {
			jsonrpc.WriteResult(c.w, c.id, result)
		}
		return err
	})
}

func (c *call) refuse(err error) {
	refusal, status := c.explain(err), http.StatusOK
	if refusal == errNoKey {
		status = http.StatusUnauthorized
	}
	jsonrpc.WriteError(c.w, status, c.id, refusal)
}

// explain names the cause of a request that was cut short.
func (c *call) explain(err error) *fault {
	switch {
	case c.key == nil || c.key.valid.Err() != nil:
		return errNoKey
	case c.server.ctx.Err() != nil:
		return errStopping
	}
	return faultOf(err)
}

// encode is for the protocol's own types, whose raw JSON has all been through a parser.
func encode[T any](value T) []byte {
	text, _ := bus.Encode(value)
	return text
}
