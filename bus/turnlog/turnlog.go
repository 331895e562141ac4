// Package turnlog owns stream TURNS: each agent's output, numbered, for live
// views and history alike. Output reaches the disk without an fsync, so a crash
// can lose the latest of it, but never gives its numbers to other output. What
// came from a keeper is given again.
package turnlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// ErrCursor means that what follows a position cannot be given in full: it was
// trimmed or lost in a crash, or the position was never reached. Start again from Last.
var ErrCursor = errors.New("the output after that position is not available; attach again")

// ErrClosed ends a Follow when the log is closed.
var ErrClosed = errors.New("the turn log is closed")

const (
	// chunkLength outputs share a subject, so that any stretch is found without a scan.
	chunkLength = 256
	// maxInFlight outputs may wait for the stream, whose own queue would drop the excess.
	maxInFlight = 256
	// storeTimeout ends the wait for a stream that has failed, and answers nothing.
	storeTimeout = 10 * time.Second
)

var mailboxPattern = regexp.MustCompile(`^[a-z0-9_-]+$`)

// Log is safe for concurrent use. A daemon has one.
type Log struct {
	conn *nats.Conn
	js   jetstream.JetStream
	home home.Dir
	boot string
	done chan struct{}

	mu    sync.Mutex
	feeds map[string]*feed
}

// Open gives the log, over a connection to the private account.
func Open(conn *nats.Conn, dir home.Dir) (*Log, error) {
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(maxInFlight), jetstream.WithPublishAsyncTimeout(storeTimeout))
	if err != nil {
		return nil, err
	}
	return &Log{conn: conn, js: js, home: dir, boot: home.BootID(), done: make(chan struct{}), feeds: map[string]*feed{}}, nil
}

// Close waits until what was appended is stored, and ends every Follow. Later output is dropped.
func (l *Log) Close() {
	l.mu.Lock()
	feeds := l.feeds
	l.feeds = nil
	l.mu.Unlock()
	if feeds == nil {
		return
	}
	close(l.done)
	for _, f := range feeds {
		f.mu.Lock()
		f.counter.close()
		f.closed = true
		f.mu.Unlock()
	}
	for _, f := range feeds {
		_, _ = f.settled(context.Background()) // storeTimeout bounds it
	}
	l.js.CleanupPublisher()
}

// Append numbers an output and stores it. It waits for no reader. Oversized
// fields are clipped, and an oversized delta becomes several.
func (l *Log) Append(mailbox string, out bus.Output) { l.AppendAt(mailbox, 0, out) }

// AppendAt is Append for an output that follows from a keeper's event with that cursor, and
// from nothing else. If the log has it already, it is passed over. A cursor of zero is none.
func (l *Log) AppendAt(mailbox string, cursor int64, out bus.Output) {
	f, err := l.feed(mailbox)
	if err != nil {
		slog.Warn("output was dropped", "mailbox", mailbox, "error", err)
		return
	}
	if out.At.IsZero() {
		out.At = time.Now()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	for piece := range fitted(out) {
		if !f.advance(cursor) {
			continue
		}
		var numberErr error
		piece.Seq, numberErr = f.counter.next()
		data := encode(record{piece, f.reached})
		f.offer(data)
		err := errors.Join(numberErr, l.store(f, piece.Seq, data))
		if err != nil && !f.failing {
			slog.Warn("output is not being kept", "mailbox", mailbox, "error", err)
		}
		f.failing = err != nil
	}
	// Or every agent that has ever run, deleted ones too, would keep a file open.
	if out.Kind == bus.RuntimeEnded {
		f.counter.close()
	}
}

func (l *Log) store(f *feed, seq uint64, data []byte) error {
	// Mail needs what is left of a full disk. Followers still get the output live.
	if err := l.home.CheckRoom(len(data)); err != nil {
		return err
	}
	// A retry would store it after its successors.
	future, err := l.js.PublishAsync(chunkSubject(f.mailbox, seq/chunkLength), data, jetstream.WithRetryAttempts(0), jetstream.WithStallWait(2*storeTimeout))
	if err == nil {
		f.latest = &publication{future: future, done: make(chan struct{})}
	}
	return err
}

// Last is the position from which Follow gives only new output: the number of
// the latest output or, after a power loss, one that no output can have exceeded.
func (l *Log) Last(mailbox string) uint64 {
	f, err := l.feed(mailbox)
	if err != nil {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.counter.last
}

func (l *Log) feed(mailbox string) (*feed, error) {
	l.mu.Lock()
	f, closed := l.feeds[mailbox], l.feeds == nil
	if f == nil && !closed && mailboxPattern.MatchString(mailbox) {
		f = &feed{mailbox: mailbox}
		l.feeds[mailbox] = f
	}
	l.mu.Unlock()
	switch {
	case closed:
		return nil, ErrClosed
	case f == nil:
		return nil, fmt.Errorf("%q is not a mailbox", mailbox)
	}
	f.load.Do(func() {
		counter := readCounter(l.home.Path(countersDir, mailbox), l.boot)
		// A restored stream can be ahead of the counter.
		stored := l.lastStored(mailbox)
		counter.last = max(counter.last, seqOf(stored))
		f.mu.Lock()
		defer f.mu.Unlock()
		f.counter, f.found, f.reached = counter, seqOf(stored), positionOf(stored)
	})
	return f, nil
}

// lastStored is nil if the stream holds nothing of the mailbox, or cannot say.
func (l *Log) lastStored(mailbox string) []byte {
	request := fmt.Appendf(nil, `{"last_by_subj":%q}`, everyChunk(mailbox))
	reply, err := l.conn.Request(streams.DirectGet(streams.Turns), request, storeTimeout)
	if err != nil {
		return nil
	}
	return reply.Data
}

func chunkSubject(mailbox string, chunk uint64) string {
	return streams.TurnsPrefix + mailbox + "." + strconv.FormatUint(chunk, 10)
}

func everyChunk(mailbox string) string { return streams.TurnsPrefix + mailbox + ".*" }
