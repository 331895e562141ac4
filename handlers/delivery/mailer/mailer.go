// Package mailer owns the way from a mailbox to its reader. It picks the door,
// retries what fails, and lends mail to those who read their inbox.
package mailer

import (
	"context"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/projections"
)

// Door is a way into sessions.
type Door interface {
	// Hand gives the mail to the session. It returns nil only once it has
	// recorded a receipt that takes at least the first message out of Stored, and
	// goes on to record what becomes of each. After bus.ErrStale or a bus.Later
	// the mailer looks again; any other error is a failed attempt, whose text the
	// sender reads. Calls for one mailbox never overlap.
	Hand(ctx context.Context, delivery bus.Delivery) error
}

// Mailer runs one goroutine for each mailbox that has work.
type Mailer struct {
	store  *projections.Store
	client *client.Client
	cues   *service.Cues
	doors  map[bus.Door]Door
	// listening reports whether some client still subscribes to a subject, and so still lives.
	listening func(subject string) bool
	started   time.Time

	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	active  map[string]*mailbox
	running sync.WaitGroup
}

// New gives a mailer, and adds its routes to mux.
func New(mux *service.Mux, store *projections.Store, c *client.Client, cues *service.Cues, doors map[bus.Door]Door, listening func(string) bool) *Mailer {
	m := &Mailer{
		store: store, client: c, cues: cues, doors: doors, listening: listening,
		started: time.Now(), active: map[string]*mailbox{},
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	service.Handle(mux, bus.ReadInbox, m.read)
	service.Handle(mux, bus.CancelMessages, m.withdraw)
	return m
}

// Run delivers what is owed, from before this start and from now on, until ctx ends.
func (m *Mailer) Run(ctx context.Context) error {
	defer func() {
		m.mu.Lock()
		m.cancel()
		m.mu.Unlock()
		m.running.Wait()
	}()
	m.cues.Listen(func(_ bus.EventType, id string) { m.cue(id, nil) })
	owed, err := projections.Look(m.store, (*projections.View).WithUnread)
	if err != nil {
		return err
	}
	for _, id := range owed {
		m.cue(id, nil)
	}
	<-ctx.Done()
	return nil
}

// cue makes a mailbox's goroutine run task, if there is one, and then look at what is owed.
func (m *Mailer) cue(id string, task func(*mailbox)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return
	}
	b := m.active[id]
	if b == nil {
		b = &mailbox{Mailer: m, id: id, cued: make(chan struct{}, 1), lent: map[string]string{}}
		m.active[id] = b
		m.running.Go(b.run)
	}
	if task != nil {
		b.tasks = append(b.tasks, task)
	}
	service.Signal(b.cued)
}

// inTurn runs task on a mailbox's goroutine, where no hand-over can be under way.
func inTurn[Result any](ctx context.Context, m *Mailer, id string, task func(*mailbox) (Result, error)) (none Result, _ error) {
	var result Result
	done := make(chan error, 1)
	m.cue(id, func(b *mailbox) {
		var err error
		result, err = task(b)
		done <- err
	})
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
