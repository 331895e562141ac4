package turnlog

import (
	"context"
	"fmt"
	"iter"

	"supercode/bus/internal/streams"
)

// records yields a chunk's stored records, a page at a time.
func (l *Log) records(ctx context.Context, subject string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for page := (streams.Page{More: true}); page.More; {
			var err error
			if page, err = streams.ReadPage(ctx, l.conn, streams.Turns, subject, page.Last, chunkLength); err != nil {
				yield(nil, fmt.Errorf("reading the output of turns: %w", err))
				return
			}
			for _, record := range page.Records {
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}
