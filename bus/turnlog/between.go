package turnlog

import (
	"context"
	"errors"
	"iter"
	"slices"

	"supercode/bus"
)

// Between yields the stored outputs numbered above after and up to through, in
// bounded memory. It steps over what was trimmed or lost, and an error ends it.
func (l *Log) Between(ctx context.Context, mailbox string, after, through uint64) iter.Seq2[bus.Output, error] {
	return func(yield func(bus.Output, error) bool) {
		r := follower{log: l, after: after, yield: yield}
		if err := r.runThrough(ctx, mailbox, through); err != nil && !errors.Is(err, errStopped) {
			yield(bus.Output{}, err)
		}
	}
}

func (r *follower) runThrough(ctx context.Context, mailbox string, through uint64) error {
	f, err := r.log.feed(mailbox)
	if err != nil || r.after >= through {
		return err
	}
	if _, err := f.settled(ctx); err != nil {
		return err
	}
	for chunk := (r.after + 1) / chunkLength; chunk <= through/chunkLength; {
		empty := true
		for record, err := range r.log.records(ctx, chunkSubject(mailbox, chunk)) {
			seq := seqOf(record)
			if err == nil && seq > r.after && seq <= through {
				err = r.give(record)
			}
			if empty = false; err != nil || seq >= through {
				return err
			}
		}
		if chunk++; empty {
			stored, err := r.log.storedChunks(ctx, mailbox)
			next, _ := slices.BinarySearch(stored, chunk)
			if err != nil || next == len(stored) {
				return err
			}
			chunk = stored[next]
		}
	}
	return nil
}
