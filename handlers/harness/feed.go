package harness

import "sync"

// Feed carries a Conn's events. Emit never blocks, so an adapter's reader goes
// on to the reply for which the host is waiting.
type Feed struct {
	out chan Event

	mu     sync.Mutex
	ready  *sync.Cond
	queue  []Event
	closed bool
	err    error
}

// NewFeed starts a feed. Its goroutine ends once the feed is finished and read to its end.
func NewFeed() *Feed {
	f := &Feed{out: make(chan Event, 64)}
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
		f.ready.Signal()
	}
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
			f.out <- event
		}
	}
}
