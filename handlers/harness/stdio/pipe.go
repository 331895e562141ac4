// Package stdio is what the adapters share that talk to a harness in lines, on its stdin and stdout.
package stdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Pipe is a running harness, and the events of its Conn.
type Pipe struct {
	*harness.Feed
	// Ended is closed once the last line was handled and Err is set.
	Ended chan struct{}

	process proc.Child
	closing atomic.Bool
	workers sync.WaitGroup

	mu     sync.Mutex
	outbox []byte
	wake   chan struct{}
}

// New wraps a process. Nothing moves until Run.
func New(process proc.Child) *Pipe {
	return &Pipe{Feed: harness.NewFeed(), Ended: make(chan struct{}), process: process, wake: make(chan struct{}, 1)}
}

// Run gives each line of output to receive, and at the end calls ended with the cause.
func (p *Pipe) Run(name string, receive func(line []byte), ended func(error)) {
	p.workers.Go(p.write)
	p.workers.Go(func() {
		_, err := harness.Lines(p.process.Stdout(), func(line []byte) {
			receive(line)
			select {
			case <-p.Room():
			case <-p.process.Done(): // no more is left than a pipe holds
			}
		})
		p.process.Stop()
		if err != nil {
			err = fmt.Errorf("%s was ended: %w", name, err)
		}
		err = cmp.Or(err, p.process.Err(), errors.New(name+" ended with exit status 0"))
		if p.closing.Load() {
			p.Finish(nil)
		} else {
			p.Finish(err)
		}
		ended(err)
		close(p.Ended)
	})
}

// Go runs work that ends with the process. Close waits for it.
func (p *Pipe) Go(work func()) { p.workers.Go(work) }

// Send queues a line. It never blocks, so receive may call it while the harness is itself blocked on a write.
func (p *Pipe) Send(line []byte) error {
	select {
	case <-p.Ended:
		return cmp.Or(p.Err(), errors.New("the session has ended"))
	default:
	}
	p.Widen()
	p.mu.Lock()
	p.outbox = append(append(p.outbox, line...), '\n')
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
	return nil
}

func (p *Pipe) write() {
	for {
		select {
		case <-p.Ended:
			return
		case <-p.wake:
		}
		p.mu.Lock()
		lines := p.outbox
		p.outbox = nil
		p.mu.Unlock()
		if _, err := p.process.Stdin().Write(lines); err != nil {
			p.process.Stop() // a harness that takes no input is of no use, and the reader says why
			return
		}
	}
}

// Output emits a step of a turn.
func (p *Pipe) Output(output bus.Output) { p.Emit(harness.Event{Output: output}) }

// Request emits bus.RequestRaised or bus.RequestClosed.
func (p *Pipe) Request(kind bus.OutputKind, request *harness.Request) {
	p.Emit(harness.Event{Output: bus.Output{Kind: kind}, Request: request})
}

// Background implements harness.Conn. These harnesses do not tell, but a command that its shell has left behind shows.
func (p *Pipe) Background(context.Context) bool { return p.process.HasOrphans() }

// Close implements harness.Conn.
func (p *Pipe) Close() error {
	p.closing.Store(true)
	p.process.Stop()
	p.workers.Wait()
	return nil
}

// Abort ends a session whose state is no longer known. Events ends as after a crash.
func (p *Pipe) Abort() {
	p.process.Stop()
	<-p.Ended
}

// Discard closes a pipe whose events nobody else will read.
func (p *Pipe) Discard() {
	_ = p.Close()
	for range p.Events() {
	}
}
