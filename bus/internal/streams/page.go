package streams

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	pageBytes = 512 << 10
	// pageTimeout ends the wait for a stream that was closed under its reader.
	pageTimeout = time.Minute
)

// Page is a run of a stream's messages.
type Page struct {
	Records [][]byte
	Last    uint64 // the stream's sequence of the last record
	More    bool
}

type pageRequest struct {
	Seq       uint64 `json:"seq"`
	Subject   string `json:"next_by_subj,omitempty"`
	Batch     int    `json:"batch"`
	MaxBytes  int    `json:"max_bytes"`
	NoHeaders bool   `json:"no_hdr"`
}

// DirectGet is the subject on which a stream answers reads.
func DirectGet(stream string) string { return "$JS.API.DIRECT.GET." + stream }

// ReadPage gives at most limit messages above after: those of one subject, or with none of all.
// The reader keeps its own place, so the server holds nothing for one that stalls.
func ReadPage(ctx context.Context, conn *nats.Conn, stream, subject string, after uint64, limit int) (p Page, err error) {
	request := pageRequest{Seq: after + 1, Subject: subject, Batch: limit, MaxBytes: pageBytes, NoHeaders: true}
	p.Last, p.More, err = read(ctx, conn, stream, request, func(msg *nats.Msg) { p.Records = append(p.Records, msg.Data) })
	return p, err
}

// ReadMessages is ReadPage for a reader that needs each message's subject and sequence. They are in its headers.
func ReadMessages(ctx context.Context, conn *nats.Conn, stream string, after uint64, limit int) (messages []*nats.Msg, err error) {
	request := pageRequest{Seq: after + 1, Batch: limit, MaxBytes: pageBytes}
	_, _, err = read(ctx, conn, stream, request, func(msg *nats.Msg) { messages = append(messages, msg) })
	return messages, err
}

// FirstSince gives the sequence of the first message that was stored at or after that time, or zero if none was.
func FirstSince(ctx context.Context, conn *nats.Conn, stream string, since time.Time) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, DirectGet(stream), fmt.Appendf(nil, `{"start_time":%q}`, since.UTC().Format(time.RFC3339Nano)))
	if err != nil || reply.Header.Get("Status") == "404" {
		return 0, err
	}
	return strconv.ParseUint(reply.Header.Get(nats.JSSequence), 10, 64)
}

func read(ctx context.Context, conn *nats.Conn, stream string, q pageRequest, each func(*nats.Msg)) (last uint64, more bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return 0, false, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	request, err := json.Marshal(q)
	if err == nil {
		err = conn.PublishRequest(DirectGet(stream), replies.Subject, request)
	}
	for err == nil {
		var msg *nats.Msg
		if msg, err = replies.NextMsgWithContext(ctx); err != nil {
			break
		}
		switch status := msg.Header.Get("Status"); status {
		case "":
			each(msg)
		case "404": // no record at all
			return 0, false, nil
		case "204": // the end of the page
			last, err = strconv.ParseUint(msg.Header.Get(nats.JSLastSequence), 10, 64)
			return last, msg.Header.Get("Nats-Num-Pending") != "0", err
		default:
			err = fmt.Errorf("%s %s", status, msg.Header.Get("Description"))
		}
	}
	return 0, false, err
}
