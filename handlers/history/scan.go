package history

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// A record is stored after the time that it bears. An event follows at once. Output waits in
// its keeper while no daemon runs, and that of `open` is copied in when the terminal closes.
const (
	eventsLag = time.Minute
	turnsLag  = 24 * time.Hour
)

// scan is one request's reading of the streams, against one state of the projections.
type scan struct {
	Reader
	selection *selection
	// start and end bound all that the request can match.
	start, end bus.HistoryCursor
	// outputSince is the time from which TURNS is read. It is zero if that is not read at all.
	outputSince time.Time
}

func (r Reader) newScan(ctx context.Context, v *projections.View, caller bus.Caller, q bus.HistoryQuery, pattern *pattern) (*scan, error) {
	selection, err := newSelection(v, caller, q, pattern)
	if err != nil {
		return nil, err
	}
	// The view is older than the extent, so no turn's end is read before its output.
	output, err := r.Turns.Extent(ctx)
	if err != nil {
		return nil, err
	}
	s := &scan{Reader: r, selection: selection, end: bus.HistoryCursor{Events: v.Position(), Turns: output.Through}}
	s.start = bus.HistoryCursor{Events: q.After.Events, Turns: max(q.After.Turns, output.After)}
	if len(q.Kinds) == 0 || slices.ContainsFunc(q.Kinds, isOutput) {
		s.outputSince = output.Since
	}
	if q.Before != (bus.HistoryCursor{}) {
		s.end = bus.HistoryCursor{Events: min(s.end.Events, q.Before.Events), Turns: min(s.end.Turns, q.Before.Turns)}
	}
	s.start.Events, s.end.Events, err = narrow(ctx, r.Events, s.start.Events, s.end.Events, q, eventsLag)
	if err != nil {
		return nil, err
	}
	if s.outputSince.IsZero() {
		s.start.Turns = s.end.Turns
		return s, nil
	}
	s.start.Turns, s.end.Turns, err = narrow(ctx, r.Turns, s.start.Turns, s.end.Turns, q, turnsLag)
	return s, err
}

// narrow leaves out of a stream's range what was stored too early or too late for a query.
func narrow(ctx context.Context, stream Stream, after, through uint64, q bus.HistoryQuery, lag time.Duration) (_, _ uint64, err error) {
	lastBefore := func(then time.Time) uint64 {
		// Before 1970 and after 2262, JetStream's clock wraps round.
		if then.Unix() <= 0 {
			return 0
		}
		if then.After(time.Now()) {
			return through
		}
		first, failed := stream.FirstSince(ctx, then)
		err = cmp.Or(err, failed)
		return min(through, cmp.Or(first, through+1)-1)
	}
	if !q.Until.IsZero() {
		through = lastBefore(q.Until.Add(lag))
	}
	if q.After == (bus.HistoryCursor{}) {
		after = max(after, lastBefore(q.Since))
	}
	return min(after, through), through, err // a cursor may be from before a restore
}

// step is one record, between two places, with the entries that it gives the query.
type step struct {
	before, after bus.HistoryCursor
	entries       []bus.Entry
}

// steps merges the two streams by the times that their records bear. An error ends it.
func (s *scan) steps(ctx context.Context, start, end bus.HistoryCursor) iter.Seq2[step, error] {
	return func(yield func(step, error) bool) {
		events := source{stream: s.Events, read: start.Events, through: end.Events}
		turns := source{stream: s.Turns, read: start.Turns, through: end.Turns}
		fromEvents := eventReader{selection: s.selection, outputSince: s.outputSince}
		fromTurns := outputReader{selection: s.selection, turns: s.Turns, speeches: map[string]*speech{}}
		for place := start; ; {
			err := cmp.Or(events.fill(ctx), turns.fill(ctx))
			next := step{before: place}
			switch {
			case err != nil:
			case len(turns.records) > 0 && (len(events.records) == 0 || !turns.at.After(events.at)):
				record := turns.take()
				place.Turns = record.Seq
				next.entries, err = fromTurns.entries(ctx, record)
			case len(events.records) > 0:
				record := events.take()
				place.Events = record.Seq
				next.entries, err = fromEvents.entries(record)
			default:
				return
			}
			next.after, next.entries = place, s.selection.keep(next.entries)
			if !yield(next, err) || err != nil {
				return
			}
		}
	}
}

// source is the next records of one stream.
type source struct {
	stream        Stream
	read, through uint64
	records       []bus.StreamRecord
	at            time.Time // of the first of them
}

// fill leaves records empty only at the end.
func (s *source) fill(ctx context.Context) (err error) {
	if len(s.records) > 0 || s.read >= s.through {
		return nil
	}
	s.records, err = s.stream.Read(ctx, s.read, s.through)
	s.read = s.through
	if len(s.records) > 0 {
		s.read, s.at = s.records[len(s.records)-1].Seq, timeOf(s.records[0])
	}
	return err
}

func (s *source) take() bus.StreamRecord {
	record := s.records[0]
	s.records = s.records[1:]
	if len(s.records) > 0 {
		s.at = timeOf(s.records[0])
	}
	return record
}

func timeOf(record bus.StreamRecord) (at time.Time) {
	_ = at.UnmarshalText(peek(record.Data, `"at":"`)) // one without a time is read at once
	return at
}

// peek gives the string that follows the first such key, which must have no escapes. Most records
// are of no interest, and this is many times faster than decoding them. No text can pass for a key, since its quotes are escaped.
func peek(data []byte, key string) []byte {
	_, rest, _ := bytes.Cut(data, []byte(key))
	value, _, _ := bytes.Cut(rest, []byte{'"'})
	return value
}
