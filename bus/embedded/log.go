package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
)

// The limits of one Append.
const (
	MaxAppendRecords = 1000
	maxAppendBytes   = 96 << 20
)

// Log is stream EVENTS: append-only, and on disk before it says so. It is safe for concurrent use.
type Log struct {
	store *store
	id    string
	lost  spans
	last  atomic.Uint64
	// checkRoom is home.Dir.CheckRoom, unless a test has a disk of its own.
	checkRoom func(bytes int) error

	mu        sync.Mutex
	publisher *publisher
	mark      *mark
	unsettled bool // an append may or may not have happened
	broken    bool // JetStream must be reopened
	closed    bool
}

var errClosed = &bus.Error{Code: bus.Failed, Message: "nothing was stored, because the daemon is shutting down"}

func openLog(ctx context.Context, store *store, found *survey) (*Log, error) {
	info, err := store.open(ctx, found)
	if err != nil {
		return nil, err
	}
	l := &Log{store: store, id: info.Config.Metadata[idKey] + "-" + found.record.Epoch, lost: found.record.Lost, checkRoom: store.home.CheckRoom}
	if l.publisher, err = newPublisher(store.conn, store.failed); err != nil {
		return nil, err
	}
	if found.unrecorded {
		if err := found.record.save(store.home); err != nil {
			return nil, err
		}
	}
	if l.mark, err = openMark(store.home); err != nil {
		return nil, err
	}
	l.advance(info.State.LastSeq)
	return l, nil
}

// ID identifies this log. It changes when the log is restored or a loss is
// accepted, so what was derived under another ID must be derived again.
func (l *Log) ID() string { return l.id }

// Last is the sequence of the last event that is known to be on disk.
func (l *Log) Last() uint64 { return l.last.Load() }

// Append adds records after the event numbered after, which must be the last.
// Nil means that all are fsynced, and a *bus.Error that none was appended. After
// any other error some prefix of them may be in the log: Replay tells.
func (l *Log) Append(ctx context.Context, after uint64, records []bus.Record) error {
	size, err := checkRecords(records)
	if err != nil || len(records) == 0 {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return errClosed
	}
	// A batch is written twice, and the projections hold it again.
	if err := l.checkRoom(3 * size); err != nil {
		return err
	}
	if err := l.settle(ctx); err != nil {
		return bus.Errorf(bus.Failed, "nothing was stored, because the log cannot be written: %v", err)
	}
	if last := l.Last(); after != last {
		return bus.Errorf(bus.Failed, "nothing was stored, because the log ends at event %d and not at %d", last, after)
	}
	err = l.publisher.publish(ctx, after, records, size)
	if err == nil {
		l.advance(after + uint64(len(records)))
		return nil
	}
	l.unsettled, l.broken = true, errors.Is(err, errWrite)
	if ctx.Err() == nil && l.settle(ctx) == nil && l.Last() == after {
		return bus.Errorf(bus.Failed, "nothing was stored: %v; check the disk of %s and try again", err, l.store.home)
	}
	return fmt.Errorf("appending to the log: %w", err)
}

func checkRecords(records []bus.Record) (size int, _ error) {
	for _, record := range records {
		if len(record.Data) > bus.MaxPayload-1024 {
			return 0, bus.Errorf(bus.Invalid, "nothing was stored, because an event of %d bytes is too large for the log", len(record.Data))
		}
		size += len(record.Data)
	}
	if len(records) > MaxAppendRecords || size > maxAppendBytes {
		return 0, bus.Errorf(bus.Invalid, "nothing was stored, because %d events of %d bytes are too much for one append", len(records), size)
	}
	return size, nil
}

// Replay calls each for every event above after, in order, up to the log's end
// at the time of the call. It steps over events whose loss was accepted, and
// stops with a *DamageError at any other that is missing.
func (l *Log) Replay(ctx context.Context, after uint64, each func(seq uint64, data []byte) error) error {
	end, err := l.settledEnd(ctx)
	if err != nil || after >= end {
		return err
	}
	next := l.lost.skip(after + 1)
	for event, err := range streams.Read(ctx, l.store.conn, streams.Events, bus.LogPrefix+">", after) {
		if err != nil {
			return err
		}
		if event.Seq != next {
			end = event.Seq - 1
			break
		}
		if err := each(event.Seq, event.Data); err != nil || event.Seq == end {
			return err
		}
		next = l.lost.skip(next + 1)
	}
	forgetBlocks(l.store.home)
	return &DamageError{Home: l.store.home, Missing: spans{{next, end}}, Cause: causeUnreadable}
}

func (l *Log) settledEnd(ctx context.Context) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, errors.New("the log is closed")
	}
	err := l.settle(ctx)
	return l.Last(), err
}

// settle makes Last true and the streams writable, if either is in doubt.
func (l *Log) settle(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.broken = l.broken || len(l.store.failed) > 0
	if !l.unsettled && !l.broken {
		return nil
	}
	var info *jetstream.StreamInfo
	var err error
	if !l.broken {
		if info, err = l.publisher.drain(ctx); err != nil && ctx.Err() != nil {
			return err
		}
		l.broken = err != nil
	}
	if l.broken {
		slog.Warn("opening the store again after a failed write")
		if info, err = l.store.reopen(ctx); err != nil {
			return err
		}
	}
	l.unsettled, l.broken = false, false
	l.advance(info.State.LastSeq)
	return nil
}

func (l *Log) advance(last uint64) {
	l.last.Store(last)
	if err := l.mark.set(last); err != nil {
		slog.Warn("the log's length was not noted", "error", err)
	}
}

func (l *Log) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.mark.close()
}
