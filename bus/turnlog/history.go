package turnlog

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
)

// Before gives the newest limit outputs numbered below before, oldest first; a
// before of zero means the end. It steps over numbers that a crash skipped.
// Older says that there are more. Truncated says that there are none, but once were.
func (l *Log) Before(ctx context.Context, mailbox string, before uint64, limit int) (outputs []bus.Output, older, truncated bool, err error) {
	f, err := l.feed(mailbox)
	if err != nil {
		return nil, false, false, err
	}
	last, err := f.settled(ctx)
	if err != nil {
		return nil, false, false, err
	}
	if before == 0 || before > last {
		before = last + 1
	}
	var page [][]byte
	for bound := before; bound > 1 && !older; {
		chunk := (bound - 1) / chunkLength
		records, more, err := l.chunkTail(ctx, chunkSubject(mailbox, chunk), bound, max(limit, 0)-len(page))
		if err != nil {
			return nil, false, false, err
		}
		page, older, bound = append(records, page...), more, chunk*chunkLength
		if len(records) == 0 && !more && bound > 1 {
			if bound, err = l.storedBelow(ctx, mailbox, chunk); err != nil {
				return nil, false, false, err
			}
		}
	}
	outputs = make([]bus.Output, len(page))
	for i, record := range page {
		outputs[i], err = decode(record)
		if err != nil {
			return nil, false, false, err
		}
	}
	if len(outputs) > 0 {
		before = outputs[0].Seq
	}
	return outputs, older, !older && before > 1, nil
}

// chunkTail gives the last limit records of a chunk that lie below bound, and says whether it has more.
func (l *Log) chunkTail(ctx context.Context, subject string, bound uint64, limit int) (records [][]byte, more bool, _ error) {
	for record, err := range l.records(ctx, subject) {
		if err != nil {
			return nil, false, err
		}
		if seqOf(record) >= bound {
			break
		}
		if records = append(records, record); len(records) > limit {
			records[0] = nil
			records, more = records[1:], true
			if limit == 0 {
				break
			}
		}
	}
	return records, more, nil
}

// storedBelow gives the number just past the nearest stored chunk below that one, or zero.
func (l *Log) storedBelow(ctx context.Context, mailbox string, chunk uint64) (uint64, error) {
	stored, err := l.storedChunks(ctx, mailbox)
	if below, _ := slices.BinarySearch(stored, chunk); below > 0 {
		return (stored[below-1] + 1) * chunkLength, nil
	}
	return 0, err
}

// storedChunks lists all of an agent's chunks in order, so it is only for a gap or the trimmed end.
func (l *Log) storedChunks(ctx context.Context, mailbox string) (chunks []uint64, _ error) {
	turns, err := l.js.Stream(ctx, streams.Turns)
	if err != nil {
		return nil, err
	}
	info, err := turns.Info(ctx, jetstream.WithSubjectFilter(everyChunk(mailbox)))
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		if stored, err := strconv.ParseUint(subject[strings.LastIndexByte(subject, '.')+1:], 10, 64); err == nil {
			chunks = append(chunks, stored)
		}
	}
	slices.Sort(chunks)
	return chunks, nil
}
