package httpserve

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// keepAliveEvery is well within the silence after which clients and proxies take a connection for dead.
const keepAliveEvery = 15 * time.Second

// Stream is a reply of server-sent events that keeps itself alive. It is a writer for WriteEvent.
type Stream struct {
	closed  chan struct{}
	pinging sync.WaitGroup

	mu sync.Mutex
	w  http.ResponseWriter
}

// OpenStream sends the headers at once. The handler must Close the Stream before it returns.
func OpenStream(w http.ResponseWriter) *Stream {
	BeginEvents(w)
	s := &Stream{w: w, closed: make(chan struct{})}
	s.Flush()
	s.pinging.Go(func() {
		for ticks := time.Tick(keepAliveEvery); ; {
			select {
			case <-ticks:
				_, _ = io.WriteString(s, KeepAlive) // as in Flush
				s.Flush()
			case <-s.closed:
				return
			}
		}
	})
	return s
}

// Write takes whole events.
func (s *Stream) Write(events []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.w.Write(events)
}

// Flush sends what was written. It leaves a failure to the server, which then ends the request's context.
func (s *Stream) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = http.NewResponseController(s.w).Flush()
}

// Close stops the keep-alive.
func (s *Stream) Close() {
	close(s.closed)
	s.pinging.Wait()
}
