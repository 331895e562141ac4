package web

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/sys/httpserve"
)

const (
	// changeRest follows each notice of a change, so that a burst of events costs the daemon few readings.
	changeRest = 150 * time.Millisecond
	// keepAliveEvery lets the page tell a quiet connection from a dead one.
	keepAliveEvery = 15 * time.Second
)

// request is a call of the page's or, with Cancel, the end of its interest in one.
type request struct {
	ID     uint64          `json:"id"`
	Route  string          `json:"route"`
	Body   json.RawMessage `json:"body"`
	Cancel bool            `json:"cancel"`
}

// response ends the call ID. Without an ID, it says that the log has grown, or only that the daemon is there.
type response struct {
	ID      uint64          `json:"id,omitempty"`
	Body    json.RawMessage `json:"body,omitempty"`
	Error   *bus.Error      `json:"error,omitempty"`
	Changed bool            `json:"changed,omitempty"`
}

// socket is one open page.
type socket struct {
	conn  *websocket.Conn
	calls map[string]call

	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
}

func (s *site) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.sockets.Add(1)
	defer s.sockets.Done()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{s.origin()}})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	// The page reads everything once it is in, so the watch begins before that.
	cued, stop := s.cues.Watch(service.AnyMailbox)
	defer stop()
	if httpserve.Authenticate(r, func() error { return handshake(r.Context(), conn, s.grant.Token) }) != nil {
		return
	}
	conn.SetReadLimit(bus.MaxPayload)
	(&socket{conn: conn, calls: s.calls, cancels: map[uint64]context.CancelFunc{}}).run(r.Context(), cued)
}

func (s *socket) run(ctx context.Context, cued <-chan struct{}) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() { s.announceChanges(ctx, cued) })
	for {
		var q request
		if wsjson.Read(ctx, s.conn, &q) != nil {
			return
		}
		if q.Cancel {
			s.end(q.ID)
			continue
		}
		wanted := s.begin(ctx, q.ID)
		running.Go(func() {
			defer s.end(q.ID)
			// A call that the daemon's stop has cut short gets no answer, so that the page repeats it.
			if answer := s.answer(wanted, q); wanted.Err() == nil {
				s.send(ctx, answer)
			}
		})
	}
}

func (s *socket) begin(ctx context.Context, id uint64) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, s.cancels[id] = context.WithCancel(ctx)
	return ctx
}

func (s *socket) end(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.cancels[id]; cancel != nil {
		cancel()
		delete(s.cancels, id)
	}
}

func (s *socket) answer(ctx context.Context, q request) response {
	call, known := s.calls[q.Route]
	if !known {
		return response{ID: q.ID, Error: &bus.Error{Code: bus.Forbidden, Message: "the page may not call " + q.Route}}
	}
	body, err := call(ctx, q.Body)
	if err != nil {
		return response{ID: q.ID, Error: &bus.Error{Code: bus.CodeOf(err), Message: err.Error()}}
	}
	return response{ID: q.ID, Body: body}
}

func (s *socket) announceChanges(ctx context.Context, cued <-chan struct{}) {
	for {
		select {
		case <-cued:
			s.send(ctx, response{Changed: true})
			service.Sleep(ctx, nil, changeRest)
		case <-time.After(keepAliveEvery):
			s.send(ctx, response{})
		case <-ctx.Done():
			return
		}
	}
}

// send closes a connection that cannot be written, which ends run.
func (s *socket) send(ctx context.Context, r response) {
	if wsjson.Write(ctx, s.conn, r) != nil {
		_ = s.conn.CloseNow()
	}
}
