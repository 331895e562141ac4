package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"unicode/utf8"

	"supercode/bus"
	"supercode/bus/sys/httpserve"
)

type request struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
}

type response[Result any] struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  *Result         `json:"result,omitempty"`
	Error   *fault          `json:"error,omitempty"`
}

// call is one request of a tenant.
type call struct {
	*tenant
	request
	key *key
	w   http.ResponseWriter
}

// ServeHTTP implements http.Handler.
func (d *Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/" {
		http.Error(w, "not found: the provider API is POST /", http.StatusNotFound)
		return
	}
	c := &call{w: w, key: d.authenticate(httpserve.Bearer(r))}
	if c.key == nil {
		c.refuse(errNoKey)
		return
	}
	c.tenant = d.tenant(c.key.Tenant)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(c.key.valid, cancel)()

	var err error
	// A key can be revoked while its body is on the way.
	if c.request, err = readRequest(r.Body); err == nil && c.key.valid.Err() != nil {
		err = errNoKey
	}
	if err == nil {
		err = c.dispatch(ctx)
	}
	if err != nil {
		c.refuse(err)
	}
}

// dispatch gives an error only if it has written nothing.
func (c *call) dispatch(ctx context.Context) error {
	switch c.Method {
	case "agent.list":
		return answer(ctx, c, c.list)
	case "agent.send":
		return withParams(ctx, c, c.send)
	case "agent.history":
		return withParams(ctx, c, c.history)
	case "turn.cancel":
		return answer(ctx, c, c.cancelTurn)
	case "agent.create":
		return answer(ctx, c, c.create)
	case "agent.rename":
		return answer(ctx, c, c.rename)
	case "agent.delete":
		return answer(ctx, c, c.delete)
	case "agent.recap":
		return answer(ctx, c, c.recap)
	}
	return faultf(unsupported, "there is no method %.80q; there are agent.list, agent.send, agent.history, turn.cancel, agent.create, agent.rename, agent.delete and agent.recap", c.Method)
}

func readRequest(body io.Reader) (q request, _ error) {
	text, err := httpserve.ReadBody(body)
	if errors.Is(err, httpserve.ErrTooLarge) {
		return q, faultf(invalidRequest, "%v; send smaller attachments", err)
	}
	if err != nil {
		return q, faultf(invalidRequest, "the request did not arrive in full: %v", err)
	}
	if !utf8.Valid(text) {
		return q, faultf(invalidRequest, "the request is not UTF-8 text")
	}
	switch err := decode("the request", bytes.TrimPrefix(text, []byte("\ufeff")), &q); {
	case err != nil:
		return q, err
	case q.Version != "" && q.Version != "2.0":
		return q, faultf(invalidRequest, `jsonrpc must be "2.0"`)
	case q.Method == "":
		return q, faultf(invalidRequest, `the request needs a method, such as "agent.list"`)
	}
	return q, nil
}

// decode is json.Unmarshal with errors in the protocol's terms, not Go's.
func decode[T any](what string, text []byte, into *T) error {
	err := json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kinds := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Slice: "an array"}
		return faultf(invalidRequest, "%s must be %s", cmp.Or(wrong.Field, what), cmp.Or(kinds[wrong.Type.Kind()], "an object"))
	}
	if err != nil {
		return faultf(invalidRequest, "%s is not JSON: %v", what, err)
	}
	return nil
}

func withParams[Params any](ctx context.Context, c *call, method func(context.Context, Params) error) error {
	var params Params
	if text := c.Params; len(text) > 0 && string(text) != "[]" {
		if err := decode("params", text, &params); err != nil {
			return err
		}
	}
	c.Params = nil // a stream can last for hours
	return method(ctx, params)
}

func answer[Params, Result any](ctx context.Context, c *call, method func(context.Context, Params) (Result, error)) error {
	return withParams(ctx, c, func(ctx context.Context, params Params) error {
		result, err := method(ctx, params)
		if err == nil {
			respond(c, response[Result]{Result: &result})
		}
		return err
	})
}

func (c *call) refuse(err error) { respond(c, response[bus.None]{Error: c.explain(err)}) }

// explain names the cause of a request that was cut short.
func (c *call) explain(err error) *fault {
	switch {
	case c.key == nil || c.key.valid.Err() != nil:
		return errNoKey
	case c.ctx.Err() != nil:
		return errStopping
	}
	return faultOf(err)
}

func respond[Result any](c *call, reply response[Result]) {
	reply.Version, reply.ID = "2.0", c.ID
	status := http.StatusOK
	if reply.Error == errNoKey {
		status = http.StatusUnauthorized
	}
	httpserve.WriteJSON(c.w, status, reply)
}

// encode is for the protocol's own types, whose raw JSON has all been through a parser.
func encode[T any](value T) []byte {
	text, _ := bus.Encode(value)
	return text
}
