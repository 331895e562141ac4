package frontend

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/sys/httpserve"
	"supercode/bus/turnlog"
	protocol "supercode/bus/wire/frontend"
	"supercode/bus/wire/jsonrpc"
)

func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	q, err := s.admit(r)
	if err == nil {
		err = q.introduce(r.Header, protocol.Observe)
	}
	if err == nil {
		err = q.stream(w, r)
	}
	if err != nil {
		refusal := s.explain(err)
		jsonrpc.WriteError(w, streamStatus(refusal.Name), nil, refusal)
	}
}

// streamStatus is never 2xx, which a client would take for an empty stream.
func streamStatus(name protocol.ErrorName) int {
	switch name {
	case protocol.Unauthenticated:
		return http.StatusUnauthorized
	case protocol.Unauthorized:
		return http.StatusForbidden
	case protocol.InvalidArgument:
		return http.StatusBadRequest
	case protocol.NotFound:
		return http.StatusGone
	case protocol.Transport:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// cursor is where a stream starts. Last-Event-ID wins, since an EventSource reconnects to the URL that it began with.
func cursor(r *http.Request, last uint64) (uint64, error) {
	given := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after_sequence"))
	if given == "" {
		return last, nil
	}
	after, err := strconv.ParseUint(given, 10, 64)
	switch {
	case err != nil:
		return 0, protocol.Errorf(protocol.InvalidArgument, "%.40q is not the sequence of an event", given)
	case after > last:
		return 0, turnlog.ErrCursor
	}
	return after, nil
}

// stream returns an error only while nothing is written. Later it just ends,
// and the client learns why when it reconnects from its cursor.
func (q *request) stream(w http.ResponseWriter, r *http.Request) error {
	last := q.server.Turns.Output.Last(q.agent.Mailbox)
	after, err := cursor(r, last)
	if err != nil {
		return err
	}
	ctx, stop := q.whileValid(r.Context())
	defer stop()
	// Any cursor but the latest is proved by its first event.
	if after < last {
		for _, err := range q.server.Turns.Output.Follow(ctx, q.agent.Mailbox, after) {
			if err != nil {
				return err
			}
			break
		}
	}
	defer q.server.Host.Pin(q.agent.Mailbox)()
	defer q.session.lease.watch(q.client)()

	events := &eventStream{out: httpserve.OpenStream(w), session: q.session, opened: last, sent: after}
	defer events.out.Close()
	for out, err := range q.server.Turns.Output.Follow(ctx, q.agent.Mailbox, after) {
		if err != nil || events.send(out) != nil {
			break
		}
		// A backlog goes out in full buffers.
		if out.Seq == q.server.Turns.Output.Last(q.agent.Mailbox) {
			events.out.Flush()
		}
	}
	q.lastEvents(ctx, events)
	return nil
}

// lastEvents gives a stream what was said just before the daemon stopped or its token died, and tells it of that death.
func (q *request) lastEvents(ctx context.Context, events *eventStream) {
	now, err := q.server.agent(q.agent.Mailbox)
	_, deleted := errors.AsType[*protocol.Error](err)
	reset := err == nil && now.token != q.agent.token
	if !deleted && !reset && !q.server.stopping() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if last := q.server.Turns.Output.Last(q.agent.Mailbox); events.sent < last {
		for out, err := range q.server.Turns.Output.Follow(ctx, q.agent.Mailbox, events.sent) {
			// What follows a reset is for the next token.
			if err != nil || reset && !out.At.Before(now.reset) || events.send(out) != nil || out.Seq == last {
				break
			}
		}
	}
	if deleted || reset {
		_ = events.write(disconnected(events.sent+1, "its agent was reset or deleted")) // the stream ends in any case
	}
}

// eventStream is one client's stream.
type eventStream struct {
	out     *httpserve.Stream
	session *session
	opened  uint64 // the latest output when it began
	sent    uint64 // the client's cursor
}

// send makes the end of a process final only for the streams that were open at a close. For any other, the runtime lives on.
func (s *eventStream) send(out bus.Output) error {
	closing := s.session.closing.Load()
	if out.Kind == bus.RuntimeEnded && closing != nil && out.Seq > max(s.opened, closing.after) && out.Seq <= closing.through {
		return s.write(disconnected(out.Seq, out.Text))
	}
	return s.write(eventOf(out))
}

func (s *eventStream) write(event protocol.Event) error {
	s.sent = event.Sequence
	return httpserve.WriteEvent(s.out, httpserve.Label{ID: strconv.FormatUint(event.Sequence, 10)}, event)
}

func disconnected(sequence uint64, why string) protocol.Event {
	return protocol.Event{Sequence: sequence, Kind: protocol.RuntimeDisconnected, Payload: protocol.Payload{Type: protocol.RuntimeDisconnected, Message: why}}
}

// whileValid gives a context that also ends when the request's token dies.
func (q *request) whileValid(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		_ = q.server.Cues.Until(ctx, q.agent.Mailbox, func() (bool, error) { // any error ends the stream too
			now, err := q.server.agent(q.agent.Mailbox)
			return now.token != q.agent.token, err
		})
	})
	return ctx, func() {
		cancel()
		watching.Wait()
	}
}
