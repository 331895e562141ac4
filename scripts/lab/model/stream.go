package model

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// stream writes one reply. The replies are templates, in which each %s is a JSON value.
type stream struct {
	w        http.ResponseWriter
	ctx      context.Context
	request  Request
	streamed bool
}

// event sends one server-sent event, unless the reply is not streamed.
func (s *stream) event(name, data string) {
	if !s.streamed {
		return
	}
	s.w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		fmt.Fprintf(s.w, "event: %s\n", name)
	}
	fmt.Fprintf(s.w, "data: %s\n\n", data)
}

// typed sends an event whose object repeats its name as its type, before the other fields.
func (s *stream) typed(name, fields string) {
	s.event(name, fmt.Sprintf(`{"type":%s,%s}`, marshal(name), fields))
}

// whole sends the body of a reply that is not streamed.
func (s *stream) whole(body string) {
	if !s.streamed {
		writeJSON(s.w, http.StatusOK, body)
	}
}

// deltas sends the text's pieces, pausing after the first.
func (s *stream) deltas(reply Reply, send func(text json.RawMessage)) {
	for i, delta := range reply.Deltas {
		send(marshal(delta))
		if i == 0 && reply.Pause != nil {
			if s.streamed {
				_ = http.NewResponseController(s.w).Flush()
			}
			s.await(reply.Pause)
		}
	}
}

// await waits at a gate, or until the harness hangs up.
func (s *stream) await(gate <-chan struct{}) {
	if gate != nil {
		select {
		case <-gate:
		case <-s.ctx.Done():
		}
	}
}

// id gives an identifier that no other reply of this model has.
func (s *stream) id(kind string, n int) json.RawMessage {
	return marshal(fmt.Sprintf("%s_%d_%d", kind, s.request.Seq, n))
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

// writeError uses a shape that all four APIs' clients understand.
func writeError(w http.ResponseWriter, status int, message string) {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	writeJSON(w, status, fmt.Sprintf(`{"type":"error","error":{"type":%s,"message":%s}}`, marshal(kind), marshal(message)))
}

func countTokens(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, `{"input_tokens":10,"totalTokens":10}`)
}
