// Package commands owns the one writer: a command comes in, a pure function
// decides it, and its events go to the log, the projections and the subscribers,
// in that order.
package commands

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

// The bounds of one append.
const (
	maxBatchEvents = 1000
	maxBatchBytes  = 8 << 20
)

// Log is stream EVENTS.
type Log interface {
	// Append returns nil once all the records are synced, a *bus.Error if none
	// was appended, and any other error if that is not known.
	Append(ctx context.Context, after uint64, records []bus.Record) error
	// Replay gives every event later than after.
	Replay(ctx context.Context, after uint64, each func(seq uint64, data []byte) error) error
	Last() uint64
	// CheckRoom refuses, with a *bus.Error, new mail of that size on a disk that is nearly full.
	CheckRoom(bytes int) error
}

// Publisher tells subscribers of events.
type Publisher interface {
	PublishMsg(*nats.Msg) error
}

// Writer is the only thing that appends to the log or changes the projections.
type Writer struct {
	log       Log
	store     *projections.Store
	publisher Publisher
	config    home.Config
	jobs      chan *job
	position  uint64

	// Now is the clock. Listening reports whether some client subscribes to a subject. Both may be set before Run.
	Now       func() time.Time
	Listening func(subject string) bool
	// Commit must be set before Run if any agent can have a worktree.
	Commit Committer
	// Drain waits until the log has all that a hosted agent's harness has said. It must be set before Run if any agent can be hosted.
	Drain func(ctx context.Context, mailbox string)
}

// job is one command on its way through the writer.
type job struct {
	decide func(situation) (decision[bus.None], error)
	caller bus.Caller
	// first is its first event, if it has any. restsOn is the last event, its own or one ahead of it, that its answer assumes.
	first, restsOn uint64
	err            error
	done           chan struct{}
}

// NewWriter gives a writer. CatchUp must come before Run.
func NewWriter(log Log, store *projections.Store, publisher Publisher, config home.Config) *Writer {
	return &Writer{log: log, store: store, publisher: publisher, config: config, jobs: make(chan *job, maxBatchEvents),
		Now: time.Now, Listening: func(string) bool { return false }}
}

// Run decides commands until ctx ends. It fails if the projections can no longer follow the log.
func (w *Writer) Run(ctx context.Context) error {
	for {
		// An append that has begun is finished, so that its outcome is known.
		if err := w.announce(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case first := <-w.jobs:
			if err := w.write(context.WithoutCancel(ctx), first); err != nil {
				return err
			}
		}
	}
}

// announce logs the receipts that came with a message, once its sender has its reply.
func (w *Writer) announce(ctx context.Context) error {
	owed, err := projections.Look(w.store, func(v *projections.View) int { return v.Count(projections.Unannounced()) })
	if err != nil || owed == 0 {
		return err
	}
	j, _ := newJob(bus.Caller{}, announce, bus.None{})
	return w.write(ctx, j)
}

// write takes first and the commands that wait behind it through one append.
func (w *Writer) write(ctx context.Context, first *job) error {
	g := &group{tx: w.store.Begin(), after: w.position}
	defer g.tx.Close()
	var jobs []*job
	for next := first; next != nil; next = w.waiting(len(g.records), g.tx.Size()) {
		jobs = append(jobs, next)
		if err := w.decide(g, next); err != nil {
			return err
		}
	}
	appendErr := w.append(ctx, g.records)
	if appendErr == nil {
		if err := g.tx.Commit(); err != nil {
			return err
		}
		for _, record := range g.records {
			w.position++
			w.publish(w.position, record)
		}
		w.sweep(g.records)
	} else {
		slog.Error("an append failed", "error", appendErr)
		if err := w.catchUp(ctx, w.publishReplayed); err != nil {
			return errors.Join(appendErr, err)
		}
	}
	for _, j := range jobs {
		switch {
		case j.restsOn <= w.position:
		case j.first != 0 && j.first <= w.position:
			j.err = bus.Errorf(bus.Failed, "only a part of it was stored, so look before you repeat it: %v", appendErr)
		default:
			j.err = notStored(appendErr)
		}
		close(j.done)
	}
	return nil
}

// notStored words a failed append, unless the log's own refusal does.
func notStored(cause error) error {
	if refusal, ok := errors.AsType[*bus.Error](cause); ok {
		return bus.Errorf(bus.Failed, "%s", refusal.Message)
	}
	return bus.Errorf(bus.Failed, "nothing was stored: %v", cause)
}

func (w *Writer) waiting(events, size int) *job {
	if events >= maxBatchEvents || size >= maxBatchBytes {
		return nil
	}
	select {
	case next := <-w.jobs:
		return next
	default:
		return nil
	}
}

// decide runs one command, and the delivery machines that it touches, and applies their events for the next to see.
func (w *Writer) decide(g *group, j *job) error {
	s := situation{View: g.tx.View, caller: j.caller, now: w.Now().UTC(), config: w.config, listening: w.Listening}
	before := g.position()
	g.last = nil
	d, refusal := j.decide(s)
	if refusal == nil {
		refusal = w.checkRoom(g.tx, d.events)
	}
	if refusal == nil {
		refusal = w.setAside(d.events)
	}
	var err error
	if refusal == nil {
		refusal, err = g.add(d.events, s.now)
	}
	if refusal != nil || err != nil {
		j.err = refusal
		return cmp.Or(err, g.tx.Err())
	}
	for _, step := range d.steps {
		events := step(s)
		if err := w.setAside(events); err != nil {
			slog.Warn("a private file was not written, so a row of status lacks its detail", "error", err)
		}
		if _, err := g.addStep(events, s.now); err != nil {
			return err
		}
	}
	if d.whole {
		g.join(before)
	}
	j.restsOn = g.position()
	if j.restsOn > before {
		j.first = before + 1
	}
	if err := g.stepTouched(s.world()); err != nil {
		return err
	}
	d.reply(g.tx.View)
	return g.tx.Err()
}

// checkRoom refuses only new mail, so that what was accepted can still be delivered, read and answered.
func (w *Writer) checkRoom(tx *projections.Tx, events []bus.Event) error {
	for _, event := range events {
		if m := event.Message; m != nil && (m.Kind == bus.Written && !m.Answers || m.Kind == bus.PersonInput) {
			return w.log.CheckRoom(tx.Size() + len(m.Body))
		}
	}
	return nil
}

// append cuts records into appends of a size that the log takes. Every prefix of them is a valid state.
func (w *Writer) append(ctx context.Context, records []bus.Record) error {
	for after := w.position; len(records) > 0; {
		count := nextAppend(records)
		if err := w.log.Append(ctx, after, records[:count]); err != nil {
			return err
		}
		after, records = after+uint64(count), records[count:]
	}
	return nil
}

// nextAppend gives how many of the records go into one append. It never parts those that are joined.
func nextAppend(records []bus.Record) (count int) {
	size := 0
	for i, record := range records {
		if count > 0 && (i >= maxBatchEvents || size >= maxBatchBytes) {
			break
		}
		if size += len(record.Data); !record.Joined {
			count = i + 1
		}
	}
	return count
}

func (w *Writer) publish(seq uint64, record bus.Record) {
	header := nats.Header{bus.SequenceHeader: {strconv.FormatUint(seq, 10)}}
	if err := w.publisher.PublishMsg(&nats.Msg{Subject: bus.EventPrefix + record.Topic, Header: header, Data: record.Data}); err != nil {
		slog.Error("an event was not published", "sequence", seq, "error", err)
	}
}
