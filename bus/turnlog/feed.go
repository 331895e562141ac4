package turnlog

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// What a feed keeps in memory for its followers. One that is further behind reads the stream.
const (
	recentOutputs = 1024
	recentBytes   = 1 << 20
)

// feed is one agent's output.
type feed struct {
	mailbox string
	load    sync.Once

	mu      sync.Mutex
	counter counter
	latest  *publication
	failing bool
	closed  bool

	// found is the number of the last record that the stream had at the start.
	found uint64
	// reached is the position of the newest output, and offered that of the last one given, which may have been a repeat.
	reached, offered position

	followers int
	recent    [][]byte      // encoded outputs up to counter.last, while anyone follows
	size      int           // of recent
	grown     chan struct{} // closed at the next output, if a follower waits
}

// advance makes ready for an output of the event with that cursor, and reports whether it is a new one. The caller holds mu.
func (f *feed) advance(cursor int64) bool {
	if cursor == 0 {
		if f.counter.fix() {
			f.recent, f.size = nil, 0
		}
		return true
	}
	f.offered = f.offered.next(cursor)
	if !f.offered.after(f.reached) {
		return false
	}
	f.reached = f.offered
	return true
}

// offer gives the newest output to the followers. The caller holds mu.
func (f *feed) offer(data []byte) {
	if f.followers == 0 {
		return
	}
	f.recent, f.size = append(f.recent, data), f.size+len(data)
	for len(f.recent) > recentOutputs || f.size > recentBytes && len(f.recent) > 1 {
		f.size -= len(f.recent[0])
		f.recent[0] = nil
		f.recent = f.recent[1:]
	}
	if f.grown != nil {
		close(f.grown)
		f.grown = nil
	}
}

// join counts a follower until leave is called, and gives the highest number that an output has had.
func (f *feed) join() (last uint64, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.followers++
	return f.counter.highest(), func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.followers--; f.followers == 0 {
			f.recent, f.size = nil, 0
		}
	}
}

// following gives the output after that number, or a channel to wait on if
// there is none yet, or neither if it is no longer in memory.
func (f *feed) following(after uint64) (data []byte, grown <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	behind := f.counter.last - after
	switch {
	case after >= f.counter.last:
		if f.grown == nil {
			f.grown = make(chan struct{})
		}
		return nil, f.grown
	case behind <= uint64(len(f.recent)):
		return f.recent[uint64(len(f.recent))-behind], nil
	}
	return nil, nil
}

// settled gives the last number, once the stream has all that it ever will up to there.
func (f *feed) settled(ctx context.Context) (uint64, error) {
	f.mu.Lock()
	last, latest := f.counter.last, f.latest
	f.mu.Unlock()
	if latest == nil {
		return last, nil
	}
	return last, latest.wait(ctx)
}

// publication lets many wait for a future that tells only one.
type publication struct {
	future jetstream.PubAckFuture
	once   sync.Once
	done   chan struct{}
}

func (p *publication) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.done:
	case <-p.future.Ok():
	case <-p.future.Err(): //nolint:errcheck // a reader finds the gap
	}
	p.once.Do(func() { close(p.done) })
	return nil
}
