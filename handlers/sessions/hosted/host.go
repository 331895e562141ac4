// Package hosted owns the processes that the daemon hosts: it starts, resumes
// and stops them, gives them input, and records what they do.
package hosted

import (
	"context"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/projections"
)

// lastWords is how long runtimes may take, at shutdown, to record their end.
const lastWords = 10 * time.Second

// TurnLog is stream TURNS.
type TurnLog interface {
	Append(mailbox string, out bus.Output)
	Last(mailbox string) uint64
	Before(ctx context.Context, mailbox string, before uint64, limit int) (outputs []bus.Output, older, truncated bool, err error)
}

// Options are what a Host works with.
type Options struct {
	Home        home.Dir
	Store       *projections.Store
	Client      *client.Client
	Cues        *service.Cues
	Turns       TurnLog
	Base        harness.Base
	FindHarness func(name string) (harness.Harness, error)
	// Restored says that the log has just come from a backup. Its processes may be
	// those of another home's daemon, and its open turns may have ended long since.
	Restored    bool
	IdleTimeout time.Duration
}

// Host runs one goroutine for each agent that it has been asked about, until that is deleted.
type Host struct {
	Options
	// ctx ends when the daemon begins to shut down, and recording a little later.
	ctx, recording       context.Context
	cancel, endRecording context.CancelFunc
	// stalled is closed, by stall, once a fact has had to wait for the log, as on a full disk.
	stalled chan struct{}
	stall   func()

	mu       sync.Mutex
	runtimes map[string]*runtime
	running  sync.WaitGroup
}

// New gives a Host. Recover must come before any mail is handed to it.
func New(options Options) *Host {
	h := &Host{Options: options, runtimes: map[string]*runtime{}, stalled: make(chan struct{})}
	h.stall = sync.OnceFunc(func() { close(h.stalled) })
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.recording, h.endRecording = context.WithCancel(context.Background())
	return h
}

// Run waits for ctx to end, then ends every runtime. A turn that this cuts short stays open, to be resumed.
func (h *Host) Run(ctx context.Context) error {
	<-ctx.Done()
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	defer h.endRecording()
	defer time.AfterFunc(lastWords, h.endRecording).Stop()
	h.running.Wait()
	return nil
}

// Pin keeps an agent's runtime from being stopped for idleness, until release is called.
func (h *Host) Pin(mailbox string) (release func()) {
	r := h.runtime(mailbox)
	r.pins.Add(1)
	return sync.OnceFunc(func() {
		r.unpinned.Store(new(time.Now()))
		r.pins.Add(-1)
	})
}

func (h *Host) runtime(mailbox string) *runtime {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.runtimes[mailbox]
	if r == nil {
		r = &runtime{Host: h, id: mailbox, tasks: make(chan func()), approvals: map[string]request{}}
		if r.ctx, r.dismiss = context.WithCancelCause(h.ctx); h.ctx.Err() == nil {
			h.runtimes[mailbox] = r
			h.running.Go(r.run)
		}
	}
	return r
}

// forget ends the goroutine of a deleted agent. Tasks that still wait for it fail with cause.
func (h *Host) forget(r *runtime, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.runtimes, r.id)
	r.dismiss(cause)
}

// within runs task on a runtime's own goroutine. A task that has begun runs to its end.
func within[Result any](ctx context.Context, r *runtime, task func() (Result, error)) (result Result, err error) {
	done := make(chan struct{})
	select {
	case r.tasks <- func() {
		defer close(done)
		result, err = task()
	}:
		<-done
		return result, err
	case <-ctx.Done():
		return result, ctx.Err()
	case <-r.ctx.Done():
		if cause := context.Cause(r.ctx); bus.CodeOf(cause) == bus.NotFound {
			return result, cause
		}
		return result, bus.Errorf(bus.Failed, "the daemon is shutting down")
	}
}
