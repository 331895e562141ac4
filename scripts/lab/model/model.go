// Package model is a scripted language model on loopback. It speaks the API of
// every harness, and records what it was sent, which is the only proof of delivery.
package model

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Server is a running model. Its methods are safe for concurrent use.
type Server struct {
	// URL is http://127.0.0.1:PORT. The OpenAI APIs are under URL/v1.
	URL string
	Cues

	http   http.Server
	served sync.WaitGroup

	mu       sync.Mutex
	script   func(Request) Reply
	outage   Outage
	requests []Request
	store    store
	arrived  chan struct{} // closed and replaced at each request
}

// Start starts a model that answers "ok".
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), arrived: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.serve(readMessages, writeMessages))
	mux.Handle("POST /v1/responses", s.serve(readResponses, writeResponses))
	mux.Handle("POST /v1/chat/completions", s.serve(readChat, writeChat))
	mux.HandleFunc("POST /v1/messages/count_tokens", countTokens)
	mux.HandleFunc("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ":countTokens") {
			countTokens(w, r)
			return
		}
		s.serve(readGemini, writeGemini).ServeHTTP(w, r)
	})
	s.http.Handler = mux
	s.served.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

// Close stops the model, and abandons the replies that wait at a gate.
func (s *Server) Close() {
	_ = s.http.Close()
	s.served.Wait()
}

// Script sets how the model answers from now on; nil goes back to its Cues. Side requests
// come to it too. It runs concurrently, once for each request, after that is recorded.
func (s *Server) Script(script func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Requests gives every request so far, oldest first. The slice is shared, and must not be changed.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.requests)
}

// Wait gives the first request, past or future, that matches.
func (s *Server) Wait(ctx context.Context, match func(Request) bool) (Request, error) {
	for seen := 0; ; {
		s.mu.Lock()
		requests, arrived := s.requests, s.arrived
		s.mu.Unlock()
		for ; seen < len(requests); seen++ {
			if match(requests[seen]) {
				return requests[seen], nil
			}
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			last := ""
			if seen > 0 {
				last = requests[seen-1].Fresh().Text()
			}
			return Request{}, fmt.Errorf("none of the model's %d requests matches (the last ends %q): %w", seen, last[max(0, len(last)-500):], ctx.Err())
		}
	}
}

// Told matches a step of a turn that brings text to the model: it is among the Fresh items, and was not Refused.
func Told(text string) func(Request) bool {
	return func(r Request) bool { return !r.Side && !r.Refused && r.Fresh().Has(text) }
}

// A reader parses a body, and reports whether the reply is to be streamed.
type reader func(r *http.Request, body []byte) (request Request, streamed bool, err error)

func (s *Server) serve(read reader, write func(*stream, Reply)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		at := time.Now()
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		request, streamed, err := read(r, body)
		if err != nil {
			writeError(w, http.StatusBadRequest, "the scripted model cannot read this request: "+err.Error())
			return
		}
		header := r.Header.Get
		request.At = at
		request.Key = cmp.Or(header("X-Api-Key"), header("X-Goog-Api-Key"), strings.TrimPrefix(header("Authorization"), "Bearer "))
		request.Session = cmp.Or(header("X-Claude-Code-Session-Id"), header("Thread-Id"), header("Session-Id"))
		request.classify()

		script := s.record(&request)
		reply := script(request)
		out := &stream{w: w, ctx: r.Context(), request: request, streamed: streamed}
		out.await(reply.Hold)
		if reply.Outage.Kind != "" {
			reply.Outage.write(w, request.API)
			return
		}
		if reply.Status != 0 {
			writeError(w, reply.Status, cmp.Or(reply.Text, "scripted failure"))
			return
		}
		write(out, reply.resolve(request))
	}
}

func (s *Server) record(request *Request) func(Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	request.Seq = len(s.requests)
	outage := s.outage
	request.Refused = outage.standsAt(request.At)
	s.store.share(request)
	s.requests = append(s.requests, *request)
	close(s.arrived)
	s.arrived = make(chan struct{})
	switch {
	case request.Refused:
		return func(Request) Reply { return Reply{Outage: outage} }
	case s.script == nil:
		return s.Play
	}
	return s.script
}
