// Package hosted owns the processes that the daemon hosts: it starts, resumes
// and stops them, gives them input, and records what they do.
package hosted

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/keeper"
	"supercode/projections"
)

// shutdownGrace is how long runtimes may take, at shutdown, to record their end.
const shutdownGrace = 10 * time.Second

// TurnLog is stream TURNS.
type TurnLog interface {
	Append(mailbox string, out bus.Output)
	AppendAt(mailbox string, cursor int64, out bus.Output)
	Cursor(mailbox string) int64
	Replay(mailbox string, after int64)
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
	StallAfter  time.Duration
	Terms       keeper.Terms
	// KeepRunning reports, at shutdown, whether the harnesses are left to the next daemon.
	KeepRunning func() bool
	// MendPrograms makes sure that a harness which starts now finds supercode's programs.
	MendPrograms func()
}

// lifetime is what a Host's runtimes share of its own life.
type lifetime struct {
	// serving ends when the daemon begins to shut down, and recording a little later.
	serving, recording context.Context
	// delayed is closed, by delay, once a fact has had to wait for the log, as on a full disk.
	delayed chan struct{}
	delay   func()
	running sync.WaitGroup
	// leaving is set once the daemon lets go of its keepers. Nothing that they say after that may be taken in.
	leaving atomic.Bool
}

// Host runs one goroutine for each agent that it has been asked about, until that is deleted.
type Host struct {
	Options
	life                 lifetime
	cancel, endRecording context.CancelFunc

	mu       sync.Mutex
	runtimes map[string]*runtime
}

// New gives a Host. Recover must come before any mail is handed to it.
func New(options Options) *Host {
	h := &Host{Options: options, runtimes: map[string]*runtime{}}
	h.life.delayed = make(chan struct{})
	h.life.delay = sync.OnceFunc(func() { close(h.life.delayed) })
	h.life.serving, h.cancel = context.WithCancel(context.Background())
	h.life.recording, h.endRecording = context.WithCancel(context.Background())
	return h
}

// Run waits for ctx to end, then leaves every runtime to its keeper, or else ends it. A turn that this cuts short stays open, to be resumed.
func (h *Host) Run(ctx context.Context) error {
	<-ctx.Done()
	keep := h.KeepRunning()
	h.mu.Lock()
	// This comes first, so that no call on a harness is cancelled.
	h.life.leaving.Store(keep)
	for _, r := range h.runtimes {
		if conn := r.kept.Load(); keep && conn != nil {
			conn.Detach()
		}
	}
	h.cancel()
	h.mu.Unlock()
	defer h.endRecording()
	defer time.AfterFunc(shutdownGrace, h.endRecording).Stop()
	h.life.running.Wait()
	if keep {
		return nil
	}
	return keeper.EndAll(h.Home) // those that were never claimed
}

// Pin keeps an agent's runtime from being stopped for idleness, until release is called.
func (h *Host) Pin(mailbox string) (release func()) { return h.runtime(mailbox).pins.add() }

func (h *Host) runtime(mailbox string) *runtime {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.runtimes[mailbox]
	if r == nil {
		r = &runtime{
			Options: &h.Options, life: &h.life, id: mailbox, tasks: make(chan func()), state: stopped, left: make(chan struct{}),
			output: output{log: h.Turns, mailbox: mailbox}, approvals: map[string]request{},
		}
		r.ctx, r.dismiss = context.WithCancelCause(h.life.serving)
		if h.life.serving.Err() == nil {
			h.runtimes[mailbox] = r
			h.life.running.Go(r.run)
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

// do is within for a task that has no result.
func (r *runtime) do(ctx context.Context, task func() error) error {
	_, err := within(ctx, r, func() (bus.None, error) { return bus.None{}, task() })
	return err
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
