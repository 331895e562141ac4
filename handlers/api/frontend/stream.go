package frontend

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"supercode/bus/sys/httpserve"
	"supercode/bus/turnlog"
	protocol "supercode/bus/wire/frontend"
)

func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	v, err := s.admit(r)
	if err == nil {
		err = v.introduce(r.Header, protocol.Observe)
	}
	if err == nil {
		err = v.stream(w, r)
	}
	if err != nil {
		writeAnswer(w, protocol.Answer{Error: s.explain(err)})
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
func (v *visit) stream(w http.ResponseWriter, r *http.Request) error {
	last := v.Turns.Last(v.Mailbox)
	after, err := cursor(r, last)
	if err != nil {
		return err
	}
	ctx, stop := v.whileValid(r.Context())
	defer stop()
	defer v.Host.Pin(v.Mailbox)()
	defer v.lease.watch(v.id)()

	control, begun := http.NewResponseController(w), false
	begin := func() {
		httpserve.BeginEvents(w)
		_ = control.Flush() // the next write fails too
		begun = true
	}
	// Any other cursor is proved by its first event.
	if after == last {
		begin()
	}
	for out, err := range v.Turns.Follow(ctx, v.Mailbox, after) {
		if !begun {
			if err != nil {
				return err
			}
			begin()
		}
		if err != nil || writeFrame(w, eventOf(out)) != nil {
			break
		}
		after = out.Seq
		// A backlog goes out in full buffers.
		if out.Seq == v.Turns.Last(v.Mailbox) && control.Flush() != nil {
			break
		}
	}
	if v.stopping() {
		v.lastEvents(ctx, w, after)
	}
	return nil
}

// lastEvents gives a stream what the runtime said just before the door closed, such as that it has ended.
func (v *visit) lastEvents(ctx context.Context, w http.ResponseWriter, after uint64) {
	last := v.Turns.Last(v.Mailbox)
	if now, _ := v.Server.agent(v.Mailbox); after == last || now.token != v.token {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	for out, err := range v.Turns.Follow(ctx, v.Mailbox, after) {
		if err != nil || writeFrame(w, eventOf(out)) != nil || out.Seq == last {
			return
		}
	}
}

func writeFrame(w http.ResponseWriter, event protocol.Event) error {
	return httpserve.WriteEvent(w, httpserve.Label{ID: strconv.FormatUint(event.Sequence, 10)}, event)
}

// whileValid gives a context that also ends when the visit's token dies.
func (v *visit) whileValid(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		_ = v.Cues.Until(ctx, v.Mailbox, func() (bool, error) { // any error ends the stream too
			now, err := v.Server.agent(v.Mailbox)
			return now.token != v.token, err
		})
	})
	return ctx, func() {
		cancel()
		watching.Wait()
	}
}
