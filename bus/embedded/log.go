package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
)

// The limits of one Append.
const (
	MaxAppendRecords = 1000 // of an atomic batch
	maxAppendBytes   = 96 << 20
)

// copies is how often an event takes space: the log holds it, and the projections do twice while they are compacted.
const copies = 3

// Log is stream EVENTS: append-only, and on disk before it says so. It is safe for concurrent use.
type Log struct {
	store *store
	id    string
	last  atomic.Uint64
	// checkRoom is home.Dir.CheckLastRoom, unless a test has a disk of its own.
	checkRoom func(bytes int) error

	mu         sync.Mutex
	publisher  *publisher
	mark       *fsck.Mark
	blockNames dirSyncer
	inDoubt    bool // an append may or may not have happened
	broken     bool // JetStream must be reopened
	closed     bool
}

var errClosed = &bus.Error{Code: bus.Failed, Message: "nothing was stored, because the daemon is shutting down"}

func newLog(store *store, epoch string, info *server.StreamInfo) (_ *Log, err error) {
	l := &Log{store: store, id: info.Config.Metadata[idKey] + "-" + epoch, checkRoom: store.home.CheckLastRoom}
	l.publisher, err = newPublisher(store.conn, store.failed)
	if err != nil {
		return nil, err
	}
	l.mark, err = fsck.OpenMark(store.home)
	if err != nil {
		return nil, err
	}
	l.blockNames.path = streams.Path(store.home, streams.Events, streams.BlocksDir)
	if err := l.blockNames.sync(); err != nil {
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

// CheckRoom refuses new mail of that size somewhat sooner than Append would, which leaves room for the receipts of older mail.
func (l *Log) CheckRoom(bytes int) error { return l.store.home.CheckRoom(copies * bytes) }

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
	if err := l.checkRoom(copies * size); err != nil {
		return err
	}
	if err := l.resolve(ctx); err != nil {
		return bus.Errorf(bus.Failed, "nothing was stored, because the log cannot be written: %v", err)
	}
	if last := l.Last(); after != last {
		return bus.Errorf(bus.Failed, "nothing was stored, because the log ends at event %d and not at %d", last, after)
	}
	err = l.publisher.publish(ctx, after, records)
	if err == nil {
		err = l.syncNames()
	}
	if err == nil {
		l.advance(after + uint64(len(records)))
		return nil
	}
	l.inDoubt, l.broken = true, errors.Is(err, errWrite)
	if ctx.Err() == nil && l.resolve(ctx) == nil && l.Last() == after {
		return bus.Errorf(bus.Failed, "nothing was stored: %v; check the disk of %s and try again", err, l.store.home)
	}
	return fmt.Errorf("appending to the log: %w", err)
}

// syncNames finishes what JetStream has acknowledged: it syncs a new block, but not the directory that names it.
func (l *Log) syncNames() error {
	if err := l.blockNames.sync(); err != nil {
		return fmt.Errorf("%w: %w", errWrite, err)
	}
	return nil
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

// resolve makes Last true and the streams writable, if either is in doubt.
func (l *Log) resolve(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.broken = l.broken || len(l.store.failed) > 0
	if !l.inDoubt && !l.broken {
		return nil
	}
	var info *server.StreamInfo
	var err error
	if !l.broken {
		if err = l.publisher.drain(ctx); err == nil {
			info, err = l.store.info(ctx, streams.Events)
		}
		if err != nil && ctx.Err() != nil {
			return err
		}
		l.broken = err != nil || l.syncNames() != nil
	}
	if l.broken {
		slog.Warn("opening the store again after a failed write")
		if info, err = l.store.reopen(ctx); err != nil {
			return err
		}
		if err := l.blockNames.sync(); err != nil {
			return err
		}
	}
	l.inDoubt, l.broken = false, false
	l.advance(info.State.LastSeq)
	return nil
}

// reopenAfterFailures reopens the store after each alarm, so that TURNS need not wait for the
// next append to EVENTS. On a disk that is still full, it is left to that append.
func (l *Log) reopenAfterFailures(ctx context.Context, alarm <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-alarm:
		}
		l.mu.Lock()
		if l.checkRoom(0) == nil {
			if err := l.resolve(ctx); err != nil && ctx.Err() == nil {
				slog.Error("the store cannot be opened again", "error", err)
			}
		}
		l.mu.Unlock()
	}
}

func (l *Log) advance(last uint64) {
	l.last.Store(last)
	if err := l.mark.Set(last); err != nil {
		slog.Warn("the log's length was not noted", "error", err)
	}
}

func (l *Log) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.mark.Close()
}
