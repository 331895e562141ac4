// Package mailer performs the delivery machine's effects, with one goroutine for each mailbox
// that has work, and lends mail to those who read their inbox. It decides nothing.
package mailer

import (
	"context"
	"log/slog"
	"sync"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/handlers/sessions"
	"supercode/projections"
)

// Options are what a Mailer works with.
type Options struct {
	Store  *projections.Store
	Client *client.Client
	Cues   *service.Cues
	Host   sessions.Host
	// Terminals is the door into all the sessions that the daemon does not host.
	Terminals sessions.Door
	// Listening reports whether some client still subscribes to a subject, and so still lives.
	Listening func(subject string) bool
}

// Mailer runs the mailboxes' goroutines.
type Mailer struct {
	options Options
	// inherited has the attempts that the last daemon began, and that the log does not doubt yet.
	inherited map[string]string

	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	active  map[string]chan struct{}
	running sync.WaitGroup
}

// New gives a mailer, and adds the inbox's routes to mux.
func New(mux *service.Mux, options Options) *Mailer {
	m := &Mailer{options: options, inherited: map[string]string{}, active: map[string]chan struct{}{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	inbox := &inbox{Options: options, loans: map[string]*loans{}}
	service.Handle(mux, bus.ReadInbox, inbox.read)
	service.Handle(mux, bus.CancelMessages, inbox.withdraw)
	return m
}

// Recover tells each mailbox's machine of the restart. It comes before any session reports.
func (m *Mailer) Recover(ctx context.Context) error {
	boxes, err := projections.Look(m.options.Store, func(v *projections.View) (boxes []projections.Mailbox) {
		for _, id := range v.Active() {
			if b, _ := v.Mailbox(id); len(b.Delivery.Attempts)+b.Delivery.Backoff.Faults > 0 {
				boxes = append(boxes, b)
			}
		}
		return boxes
	})
	for _, b := range boxes {
		begun, _ := b.Delivery.Find(func(a bus.Attempt) bool { return a.State == bus.AttemptBegun })
		restart := bus.Observations{Mailbox: b.ID, Seen: []bus.Observation{{Kind: bus.SawRestart}}}
		// A full disk must not stop the start. The attempt then counts as made, and is doubted once there is room.
		if _, err := client.Call(ctx, m.options.Client, bus.RecordObservations, restart); err != nil {
			slog.Warn("a mailbox was not told of the restart", "mailbox", b.ID, "error", err)
			m.inherited[b.ID] = begun.ID
		}
	}
	return err
}

// Run delivers what is owed, from before this start and from now on, until ctx ends.
func (m *Mailer) Run(ctx context.Context) error {
	defer func() {
		m.mu.Lock()
		m.cancel()
		m.mu.Unlock()
		m.running.Wait()
	}()
	m.options.Cues.Listen(func(_ bus.EventType, id string) { m.cue(id) })
	active, err := projections.Look(m.options.Store, (*projections.View).Active)
	if err != nil {
		return err
	}
	for _, id := range active {
		m.cue(id)
	}
	<-ctx.Done()
	return nil
}

// cue has a mailbox's goroutine step its machine.
func (m *Mailer) cue(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return
	}
	cued := m.active[id]
	if cued == nil {
		cued = make(chan struct{}, 1)
		m.active[id] = cued
		b := &mailbox{Options: m.options, id: id, made: m.inherited[id]}
		m.running.Go(func() { b.run(m.ctx, cued, func() bool { return m.retire(id) }) })
	}
	service.Signal(cued)
}

// retire ends a mailbox's goroutine, unless it has been cued again.
func (m *Mailer) retire(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.active[id]) > 0 {
		return false
	}
	delete(m.active, id)
	return true
}
