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
func ReadPage(ctx context.Context, conn *nats.Conn, stream, subject string, after uint64, limit int) (p Page, _ error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return p, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	request, err := json.Marshal(pageRequest{Seq: after + 1, Subject: subject, Batch: limit, MaxBytes: pageBytes, NoHeaders: true})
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
			p.Records = append(p.Records, msg.Data)
		case "404": // no record at all
			return p, nil
		case "204": // the end of the page
			p.Last, err = strconv.ParseUint(msg.Header.Get(nats.JSLastSequence), 10, 64)
			p.More = msg.Header.Get("Nats-Num-Pending") != "0"
			return p, err
		default:
			err = fmt.Errorf("%s %s", status, msg.Header.Get("Description"))
		}
	}
	return p, err
}
