package embedded

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
)

// replayPage is the most events that one read asks for.
const replayPage = 2000

// Replay calls each for every event above after, in order, up to the log's end
// at the time of the call. It steps over events whose loss was accepted, and
// stops with a *fsck.DamageError at any other that is missing.
//
// It reads by direct get and not through a consumer, which other processes could pull from or delete.
func (l *Log) Replay(ctx context.Context, after uint64, each func(seq uint64, data []byte) error) error {
	end, err := l.end(ctx)
	if err != nil || after >= end {
		return err
	}
	if after == 0 {
		if err := fsck.Verify(l.store.home); err != nil {
			return err
		}
	}
	stages, ctx := errgroup.WithContext(ctx)
	pages := make(chan streams.Page)
	stages.Go(func() error {
		defer close(pages)
		for _, part := range l.store.lost.Absent(fsck.Between(after+1, end)) {
			if err := l.readPages(ctx, part, pages); err != nil {
				return err
			}
		}
		return nil
	})
	stages.Go(func() error {
		for page := range pages {
			first := page.Last + 1 - uint64(len(page.Records))
			for i, data := range page.Records {
				if err := each(first+uint64(i), data); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return stages.Wait()
}

// readPages gives the events of part, in pages that have no gap.
func (l *Log) readPages(ctx context.Context, part fsck.Span, pages chan<- streams.Page) error {
	for after := part.First - 1; after < part.Last; {
		page, err := l.readPage(ctx, after, part.Last)
		if err != nil {
			return err
		}
		select {
		case pages <- page:
			after = page.Last
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// readPage gives the first of the events above after and up to through, none of which is lost.
func (l *Log) readPage(ctx context.Context, after, through uint64) (streams.Page, error) {
	page, err := streams.ReadPage(ctx, l.store.conn, streams.Events, "", after, int(min(replayPage, through-after)))
	if err != nil {
		return page, fmt.Errorf("reading the log: %w", err)
	}
	if len(page.Records) == 0 || page.Last != after+uint64(len(page.Records)) {
		return page, l.store.unreadable()
	}
	return page, nil
}

// Read gives the first of the events above after and up to through, which is at most Last. It steps over those whose loss was accepted.
func (l *Log) Read(ctx context.Context, after, through uint64) ([]bus.StreamRecord, error) {
	kept := l.store.lost.Absent(fsck.Between(after+1, through))
	if len(kept) == 0 {
		return nil, nil
	}
	page, err := l.readPage(ctx, kept[0].First-1, kept[0].Last)
	records := make([]bus.StreamRecord, len(page.Records))
	for i, data := range page.Records {
		records[i] = bus.StreamRecord{Seq: kept[0].First + uint64(i), Data: data}
	}
	return records, err
}

// FirstSince gives the number of the first event that was stored at or after that time, or zero if none was.
func (l *Log) FirstSince(ctx context.Context, since time.Time) (uint64, error) {
	return streams.FirstSince(ctx, l.store.conn, streams.Events, since)
}

// unreadable is the error for events that JetStream should have and does not give.
func (s *store) unreadable() error {
	if err := fsck.Verify(s.home); err != nil {
		return err
	}
	fsck.Distrust(s.home)
	return &fsck.DamageError{Home: s.home, Cause: "part of it cannot be read"}
}

// end is Last, once no append is in doubt.
func (l *Log) end(ctx context.Context) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, errors.New("the log is closed")
	}
	err := l.resolve(ctx)
	return l.Last(), err
}
