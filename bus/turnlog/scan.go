package turnlog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
)

// scanPage is the most records that one Read gives.
const scanPage = 2000

// Extent is what the stream holds of all agents' output, by its own sequence numbers.
type Extent struct {
	After, Through uint64
	// Since is when the oldest was stored. It is zero if there is none.
	Since time.Time
}

// Extent waits until all that has been appended is stored.
func (l *Log) Extent(ctx context.Context) (Extent, error) {
	l.mu.Lock()
	feeds := slices.Collect(maps.Values(l.feeds))
	l.mu.Unlock()
	for _, f := range feeds {
		if _, err := f.settled(ctx); err != nil {
			return Extent{}, err
		}
	}
	turns, err := l.js.Stream(ctx, streams.Turns)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return Extent{}, nil
	}
	if err != nil {
		return Extent{}, fmt.Errorf("reading the output of turns: %w", err)
	}
	state := turns.CachedInfo().State
	if state.Msgs == 0 {
		return Extent{After: state.LastSeq, Through: state.LastSeq}, nil
	}
	return Extent{state.FirstSeq - 1, state.LastSeq, state.FirstTime}, nil
}

// Read gives the first of the stream's records above after and up to through, whichever agents' they are.
func (l *Log) Read(ctx context.Context, after, through uint64) ([]bus.StreamRecord, error) {
	messages, err := streams.ReadMessages(ctx, l.conn, streams.Turns, after, int(min(scanPage, through-after)))
	if err != nil {
		return nil, fmt.Errorf("reading the output of turns: %w", err)
	}
	records := make([]bus.StreamRecord, 0, len(messages))
	for _, msg := range messages {
		seq, err := strconv.ParseUint(msg.Header.Get(nats.JSSequence), 10, 64)
		if err != nil || seq > through {
			return records, err
		}
		mailbox, _, _ := strings.Cut(strings.TrimPrefix(msg.Header.Get(nats.JSSubject), streams.TurnsPrefix), ".")
		records = append(records, bus.StreamRecord{Seq: seq, Mailbox: mailbox, Data: msg.Data})
	}
	return records, nil
}

// FirstSince gives the sequence of the first record that was stored at or after that time, or zero if none was.
func (l *Log) FirstSince(ctx context.Context, since time.Time) (uint64, error) {
	return streams.FirstSince(ctx, l.conn, streams.Turns, since)
}

// Watch calls cue after any agent's output, which the next Extent then includes. cue must not block.
func (l *Log) Watch(cue func()) (stop func(), _ error) {
	sub, err := l.conn.Subscribe(streams.TurnsPrefix+">", func(*nats.Msg) { cue() })
	return func() { _ = sub.Unsubscribe() }, err // that fails only on a closed connection
}
