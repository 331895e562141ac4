// Package commands owns the one writer: a command comes in, a pure function
// decides it, and its events go to the log, the projections and the subscribers,
// in that order.
package commands

import (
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
}

// job is one command on its way through the writer.
type job struct {
	// decide gives the events, and what to call once the view includes them.
	decide func(situation) ([]bus.Event, func(*projections.View), error)
	caller bus.Caller
	// restsOn is the last event, its own or one ahead of it, that its answer assumes.
	restsOn uint64
	err     error
	done    chan struct{}
}

// NewWriter gives a writer. CatchUp must come before Run.
func NewWriter(log Log, store *projections.Store, publisher Publisher, config home.Config) *Writer {
	return &Writer{log: log, store: store, publisher: publisher, config: config, jobs: make(chan *job, maxBatchEvents)}
}

// Run decides commands until ctx ends. It fails if the projections can no longer follow the log.
func (w *Writer) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case first := <-w.jobs:
			// An append that has begun is finished, so that its outcome is known.
			if err := w.write(context.WithoutCancel(ctx), first); err != nil {
				return err
			}
		}
	}
}

// write takes first and the commands that wait behind it through one append.
func (w *Writer) write(ctx context.Context, first *job) error {
	tx := w.store.Begin()
	defer tx.Close()
	var jobs []*job
	var records []bus.Record
	for next := first; next != nil; next = w.waiting(len(records), tx.Size()) {
		jobs = append(jobs, next)
		var err error
		if records, err = w.decide(tx, next, records); err != nil {
			return err
		}
	}

	appendErr := w.append(ctx, records)
	if appendErr == nil {
		if err := tx.Commit(); err != nil {
			return err
		}
		for _, record := range records {
			w.position++
			w.publish(w.position, record)
		}
	} else {
		slog.Error("an append failed", "error", appendErr)
		if err := w.catchUp(ctx, w.publishReplayed); err != nil {
			return errors.Join(appendErr, err)
		}
	}
	for _, j := range jobs {
		if j.restsOn > w.position {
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

// decide runs one command against tx, and applies its events there for the next to see.
func (w *Writer) decide(tx *projections.Tx, j *job, records []bus.Record) ([]bus.Record, error) {
	now := time.Now().UTC()
	events, answer, refusal := j.decide(situation{View: tx.View, caller: j.caller, now: now, config: w.config})
	if refusal == nil {
		refusal = w.checkRoom(tx, events)
	}
	if j.err = refusal; refusal != nil {
		return records, tx.Err()
	}
	for _, event := range events {
		event.Format, event.At = bus.LogFormat, now
		if event.Receipt != nil {
			event.Receipt.At = now
		}
		data, err := bus.Encode(event)
		if err != nil {
			return nil, err
		}
		records = append(records, bus.Record{Topic: event.Topic(), Data: data})
		if err := tx.Apply(w.position+uint64(len(records)), event); err != nil {
			return nil, err
		}
	}
	j.restsOn = w.position + uint64(len(records))
	answer(tx.View)
	return records, tx.Err()
}

// checkRoom refuses only new mail, so that what was accepted can still be delivered, read and answered.
func (w *Writer) checkRoom(tx *projections.Tx, events []bus.Event) error {
	for _, event := range events {
		if m := event.Message; event.Type == bus.MailStored && m.Kind == bus.Written && !m.Answers {
			return w.log.CheckRoom(tx.Size() + len(m.Body))
		}
	}
	return nil
}

// append cuts records into appends of a size that the log takes. Every prefix of them is a valid state.
func (w *Writer) append(ctx context.Context, records []bus.Record) error {
	for after := w.position; len(records) > 0; {
		count, size := 0, 0
		for ; count < min(len(records), maxBatchEvents) && size < maxBatchBytes; count++ {
			size += len(records[count].Data)
		}
		if err := w.log.Append(ctx, after, records[:count]); err != nil {
			return err
		}
		after, records = after+uint64(count), records[count:]
	}
	return nil
}

func (w *Writer) publish(seq uint64, record bus.Record) {
	header := nats.Header{bus.SequenceHeader: {strconv.FormatUint(seq, 10)}}
	if err := w.publisher.PublishMsg(&nats.Msg{Subject: bus.EventPrefix + record.Topic, Header: header, Data: record.Data}); err != nil {
		slog.Error("an event was not published", "sequence", seq, "error", err)
	}
}
