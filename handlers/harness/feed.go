package harness

import "sync"

const (
	// feedRoom is how many bytes of unread events make a Feed full.
	feedRoom = 1 << 20
	// feedLimit is how far Widen can raise that.
	feedLimit = 64 << 20
)

// Feed carries a Conn's events. Emit never blocks, so an adapter may call it under its own locks.
// The adapter's reader bounds it, by waiting for Room before it reads more from the harness.
type Feed struct {
	out chan Event

	mu     sync.Mutex
	ready  *sync.Cond
	queue  []Event
	closed bool
	err    error
	// unread is the size of the events that nobody has taken. The feed is full while that is above limit.
	unread, limit int
	room          chan struct{} // closed unless it is full
}

// NewFeed starts a feed. Its goroutine ends once the feed is finished and read to its end.
func NewFeed() *Feed {
	f := &Feed{out: make(chan Event, 16), limit: feedRoom, room: make(chan struct{})}
	close(f.room)
	f.ready = sync.NewCond(&f.mu)
	go f.pump()
	return f
}

// Events implements Conn.
func (f *Feed) Events() <-chan Event { return f.out }

// Err implements Conn.
func (f *Feed) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// Emit adds an event, unless the feed is finished.
func (f *Feed) Emit(event Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.closed {
		f.queue = append(f.queue, event)
		f.unread += event.size()
		f.updateRoom()
		f.ready.Signal()
	}
}

// Room gives a channel that is closed as soon as the feed is not full.
func (f *Feed) Room() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.room
}

// Widen makes room for more, once. A call to the harness needs that: its
// caller reads no event while it waits, and the reply comes behind what the harness has written so far.
func (f *Feed) Widen() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.limit = min(max(f.limit, f.unread+8*feedRoom), feedLimit)
	f.updateRoom()
}

func (f *Feed) updateRoom() {
	full := f.unread > f.limit
	select {
	case <-f.room:
		if full {
			f.room = make(chan struct{})
		}
	default:
		if !full {
			close(f.room)
		}
	}
}

// size is about how much memory the event holds.
func (e Event) size() int {
	const fixed = 512
	size := fixed + len(e.Text)
	if e.Tool != nil {
		size += len(e.Tool.Input) + len(e.Tool.Output)
	}
	if e.End != nil {
		size += len(e.End.Text)
	}
	if e.Request != nil {
		size += len(e.Request.Detail)
	}
	return size
}

// Finish closes Events after what was emitted. The first call sets Err.
func (f *Feed) Finish(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.closed {
		f.closed, f.err = true, err
		f.ready.Signal()
	}
}

func (f *Feed) pump() {
	defer close(f.out)
	for {
		f.mu.Lock()
		for len(f.queue) == 0 && !f.closed {
			f.ready.Wait()
		}
		batch := f.queue
		f.queue = nil
		f.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, event := range batch {
			size := event.size()
			f.out <- event
			f.taken(size)
		}
	}
}

func (f *Feed) taken(size int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unread -= size
	f.limit = max(f.limit-size, feedRoom)
	f.updateRoom()
}
