// Package history tells what has happened, by reading streams EVENTS and TURNS side by side. It keeps no index, and
// nothing between two requests: a cursor is a place in each stream.
package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/bus/turnlog"
	"supercode/projections"
)

const (
	// pageTime bounds the search for one page, so that rare matches are printed as they are found.
	pageTime = 250 * time.Millisecond
	// settling lets a burst of output pass before a wait reads again.
	settling = 20 * time.Millisecond
	// The search for the newest entries goes back by stretches of records, each twice as long as the last.
	firstStretch, longestStretch = 1 << 10, 1 << 16
)

// Stream is either of the two.
type Stream interface {
	// Read gives the first of the records above after and up to through, or none if there are none.
	Read(ctx context.Context, after, through uint64) ([]bus.StreamRecord, error)
	// FirstSince gives the sequence of the first record that was stored at or after that time, or zero.
	FirstSince(ctx context.Context, since time.Time) (uint64, error)
}

// Reader serves bus.ReadHistory.
type Reader struct {
	Store  *projections.Store
	Cues   *service.Cues
	Events Stream
	Turns  *turnlog.Log
}

// Serve adds its route.
func (r Reader) Serve(mux *service.Mux) { service.Handle(mux, bus.ReadHistory, r.Read) }

// Read gives one page.
func (r Reader) Read(ctx context.Context, caller bus.Caller, q bus.HistoryQuery) (bus.HistoryPage, error) {
	if q.Last < 0 || q.Last > bus.MaxHistoryPage {
		return bus.HistoryPage{}, bus.Errorf(bus.Invalid, "a page has from 1 to %d entries, not %d", bus.MaxHistoryPage, q.Last)
	}
	pattern, err := compilePattern(q.Grep)
	if err != nil {
		return bus.HistoryPage{}, err
	}
	read := func() (bus.HistoryPage, error) {
		return projections.Query(r.Store, func(v *projections.View) (bus.HistoryPage, error) {
			s, err := r.newScan(ctx, v, caller, q, pattern)
			switch {
			case err != nil:
				return bus.HistoryPage{}, err
			case q.Last > 0:
				return s.newest(ctx, q.Last)
			}
			return s.page(ctx)
		})
	}
	if q.Wait <= 0 || q.Last > 0 {
		return read()
	}

	logged, stop := r.Cues.Watch(service.AnyMailbox)
	defer stop()
	output := make(chan struct{}, 1)
	stop, err = r.Turns.Watch(func() { service.Signal(output) })
	if err != nil {
		return bus.HistoryPage{}, err
	}
	defer stop()
	for expired := time.After(min(time.Duration(q.Wait), bus.MaxHistoryWait)); ; {
		page, err := read()
		if err != nil || len(page.Entries) > 0 || page.More {
			return page, err
		}
		q.After = page.Next
		select {
		case <-logged:
		case <-output:
		case <-expired:
			return page, nil
		case <-ctx.Done():
		}
		if !service.Sleep(ctx, nil, settling) {
			return page, ctx.Err()
		}
	}
}

// page reads forward until a page is full, or its time is up.
func (s *scan) page(ctx context.Context) (bus.HistoryPage, error) {
	page, size, steps, began := bus.HistoryPage{Entries: []bus.Entry{}, Next: s.end}, 0, 0, time.Now()
	for step, err := range s.steps(ctx, s.start, s.end) {
		if err != nil {
			return page, err
		}
		page.Entries, size, steps = append(page.Entries, step.entries...), size+step.size(), steps+1
		if len(page.Entries) >= bus.MaxHistoryPage || size >= bus.PageBytes || steps%256 == 0 && time.Since(began) > pageTime {
			page.Next, page.More = step.after, true
			break
		}
	}
	return page, nil
}

// newest gives the last limit entries, or as many as a page holds. The entries of one record are never parted, so there may be one more.
func (s *scan) newest(ctx context.Context, limit int) (bus.HistoryPage, error) {
	page, room := bus.HistoryPage{Entries: []bus.Entry{}, Next: s.end, Earlier: s.end}, bus.PageBytes
	for stretch := uint64(firstStretch); page.Earlier != s.start && len(page.Entries) < limit && room > 0; stretch = min(2*stretch, longestStretch) {
		found := tail{limit: limit - len(page.Entries), room: room}
		if err := s.readStretch(ctx, page.Earlier, stretch, &found); err != nil {
			return page, err
		}
		var entries []bus.Entry
		for _, step := range found.steps {
			entries = append(entries, step.entries...)
		}
		page.Entries, page.Earlier, room = slices.Insert(page.Entries, 0, entries...), found.start, room-found.size
	}
	if page.Earlier == s.start {
		page.Earlier = bus.HistoryCursor{}
	}
	return page, nil
}

// readStretch reads at most that many records of each stream, up to end. One stream's may reach further back in time
// than the other's. What comes before both have begun is left to the next stretch.
func (s *scan) readStretch(ctx context.Context, end bus.HistoryCursor, length uint64, found *tail) error {
	start := bus.HistoryCursor{Events: end.Events - min(length, end.Events-s.start.Events), Turns: end.Turns - min(length, end.Turns-s.start.Turns)}
	found.start = start
	for step, err := range s.steps(ctx, start, end) {
		if err != nil {
			return err
		}
		eventsBegin := start.Events > s.start.Events && step.before.Events == start.Events && step.after.Events > start.Events
		turnsBegin := start.Turns > s.start.Turns && step.before.Turns == start.Turns && step.after.Turns > start.Turns
		if eventsBegin || turnsBegin {
			*found = tail{limit: found.limit, room: found.room, start: step.before}
		}
		found.add(step)
	}
	return nil
}

// tail keeps the last steps that have entries: enough for limit entries, or to fill room.
type tail struct {
	limit, room int
	steps       []step
	count, size int
	// start is the place from which it has every entry.
	start bus.HistoryCursor
}

func (t *tail) add(last step) {
	if len(last.entries) == 0 {
		return
	}
	t.steps, t.count, t.size = append(t.steps, last), t.count+len(last.entries), t.size+last.size()
	for first := t.steps[0]; t.count-len(first.entries) >= t.limit || t.size-first.size() >= t.room; first = t.steps[0] {
		t.steps, t.count, t.size, t.start = t.steps[1:], t.count-len(first.entries), t.size-first.size(), first.after
	}
}

// size is roughly that of its entries in a reply.
func (s step) size() (bytes int) {
	const overhead = 160
	for _, e := range s.entries {
		bytes += overhead + len(e.Text) + len(cmp.Or(e.Subject, e.Tool))
	}
	return bytes
}
