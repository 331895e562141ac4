package turnlog

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus/internal/streams"
)

const (
	pageBytes = 2 << 20
	// pageTimeout ends the wait for a stream that was closed under its reader.
	pageTimeout = time.Minute
	directGet   = "$JS.API.DIRECT.GET." + streams.Turns
)

type pageRequest struct {
	Seq      uint64 `json:"seq"`
	Subject  string `json:"next_by_subj"`
	Batch    int    `json:"batch"`
	MaxBytes int    `json:"max_bytes"`
}

// page is part of a chunk.
type page struct {
	records [][]byte
	last    uint64 // the stream's sequence of its last record
	more    bool
}

// records yields a chunk's stored records by direct get, a page at a time. The
// reader keeps its own place, so the server holds nothing for one that stalls.
func (l *Log) records(ctx context.Context, subject string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for p := (page{more: true}); p.more; {
			var err error
			if p, err = l.readPage(ctx, subject, p.last); err != nil {
				yield(nil, fmt.Errorf("reading the output of turns: %w", err))
				return
			}
			for _, record := range p.records {
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

func (l *Log) readPage(ctx context.Context, subject string, after uint64) (p page, _ error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	replies, err := l.conn.SubscribeSync(l.conn.NewInbox())
	if err != nil {
		return p, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	request, err := json.Marshal(pageRequest{Seq: after + 1, Subject: subject, Batch: chunkLength, MaxBytes: pageBytes})
	if err == nil {
		err = l.conn.PublishRequest(directGet, replies.Subject, request)
	}
	for err == nil {
		var msg *nats.Msg
		if msg, err = replies.NextMsgWithContext(ctx); err != nil {
			break
		}
		switch status := msg.Header.Get("Status"); status {
		case "":
			p.records = append(p.records, msg.Data)
			p.last, err = strconv.ParseUint(msg.Header.Get(nats.JSSequence), 10, 64)
		case "204", "404": // the end of the page; no record at all
			p.more = len(p.records) > 0 && msg.Header.Get("Nats-Num-Pending") != "0"
			return p, nil
		default:
			err = fmt.Errorf("%s %s", status, msg.Header.Get("Description"))
		}
	}
	return p, err
}
