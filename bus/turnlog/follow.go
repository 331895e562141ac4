package turnlog

import (
	"context"
	"errors"
	"iter"

	"supercode/bus"
)

// errStopped unwinds a Follow whose caller has left the loop.
var errStopped = errors.New("stopped")

// Follow yields the outputs numbered above after, stored and then live, each one
// above the last. It ends with an error: ErrCursor, ErrClosed, that of ctx, or a failed read.
func (l *Log) Follow(ctx context.Context, mailbox string, after uint64) iter.Seq2[bus.Output, error] {
	return func(yield func(bus.Output, error) bool) {
		r := follower{log: l, after: after, yield: yield}
		if err := r.run(ctx, mailbox); !errors.Is(err, errStopped) {
			yield(bus.Output{}, err)
		}
	}
}

type follower struct {
	log   *Log
	after uint64
	yield func(bus.Output, error) bool
}

func (r *follower) run(ctx context.Context, mailbox string) error {
	f, err := r.log.feed(mailbox)
	if err != nil {
		return err
	}
	last, leave := f.join()
	defer leave()
	if r.after > last {
		return ErrCursor
	}
	for err == nil && ctx.Err() == nil {
		switch data, grown := f.following(r.after); {
		case data != nil:
			err = r.give(data)
		case grown == nil:
			err = r.readChunk(ctx, f)
		default:
			select {
			case <-grown:
			case <-ctx.Done():
			case <-r.log.done:
				if _, grown := f.following(r.after); grown != nil {
					err = ErrClosed
				}
			}
		}
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}

func (r *follower) give(data []byte) error {
	out, err := decode(data)
	if err != nil {
		return err
	}
	r.after = out.Seq
	if !r.yield(out, nil) {
		return errStopped
	}
	return nil
}

// readChunk gives what the stream has from the follower's place to the end of that chunk.
func (r *follower) readChunk(ctx context.Context, f *feed) error {
	if _, err := f.settled(ctx); err != nil {
		return err
	}
	began := r.after
	for record, err := range r.log.records(ctx, chunkSubject(f.mailbox, (began+1)/chunkLength)) {
		if err != nil {
			return err
		}
		if seqOf(record) == r.after+1 {
			if err := r.give(record); err != nil {
				return err
			}
		}
	}
	if r.after == began {
		return ErrCursor
	}
	return nil
}
