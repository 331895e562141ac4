package commands

import (
	"context"
	"encoding/json"
	"fmt"

	"golang.org/x/sync/errgroup"

	"supercode/bus"
)

// runBytes of the log are applied and committed together.
const runBytes = 1 << 20

// replayed is an event of the log, decoded.
type replayed struct {
	seq   uint64
	event bus.Event
	data  []byte
}

// CatchUp applies whatever the log has beyond the projections, and tells progress of each event.
func (w *Writer) CatchUp(ctx context.Context, progress func(seq uint64)) error {
	return w.catchUp(ctx, func(e *replayed) { progress(e.seq) })
}

func (w *Writer) publishReplayed(e *replayed) {
	w.publish(e.seq, bus.Record{Topic: e.event.Topic(), Data: e.data})
}

// catchUp calls applied for each event once queries can see it. Decoding costs
// about as much as applying, so one run is decoded while the one before is applied.
func (w *Writer) catchUp(ctx context.Context, applied func(*replayed)) error {
	tx := w.store.Begin()
	after := tx.Position()
	if tx.Close(); tx.Err() != nil {
		return tx.Err()
	}
	stages, ctx := errgroup.WithContext(ctx)
	runs := make(chan []*replayed, 1)
	stages.Go(func() error {
		defer close(runs)
		return w.decodeRuns(ctx, after, runs)
	})
	stages.Go(func() error {
		for run := range runs {
			if err := w.applyRun(run); err != nil {
				return err
			}
			for _, e := range run {
				applied(e)
			}
		}
		return nil
	})
	if err := stages.Wait(); err != nil {
		return err
	}
	w.position = w.log.Last()
	return nil
}

func (w *Writer) decodeRuns(ctx context.Context, after uint64, runs chan<- []*replayed) error {
	var run []*replayed
	size := 0
	pass := func() error {
		select {
		case runs <- run:
			run, size = nil, 0
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := w.log.Replay(ctx, after, func(seq uint64, data []byte) error {
		e := &replayed{seq: seq, data: data}
		if err := json.Unmarshal(data, &e.event); err != nil {
			return fmt.Errorf("event %d cannot be read: %w", seq, err)
		}
		if run, size = append(run, e), size+len(data); size < runBytes {
			return nil
		}
		return pass()
	})
	if err != nil {
		return err
	}
	return pass()
}

func (w *Writer) applyRun(run []*replayed) error {
	tx := w.store.Begin()
	defer tx.Close()
	for _, e := range run {
		if err := tx.Apply(e.seq, e.event); err != nil {
			return err
		}
	}
	return tx.Commit()
}
