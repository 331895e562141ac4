// Package streams names the two JetStream streams, and reads them by direct
// get: a reader keeps its own place, so the server holds nothing for it.
package streams

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
)

// The streams, and the subjects of TURNS.
const (
	Events      = "EVENTS"
	Turns       = "TURNS"
	TurnsPrefix = "turns."
)

// OutsideAPI is the prefix under which other processes reach JetStream.
const OutsideAPI = "JS.supercode.API."

const (
	pageMessages = 2048
	pageBytes    = 2 << 20
	// pageTimeout ends the wait for a stream that was closed under its reader.
	pageTimeout = time.Minute
)

// Message is one stored message.
type Message struct {
	Seq  uint64
	Data []byte
}

// Read yields the messages on subject whose stream sequence is above after, up
// to the stream's end. It holds two pages at most.
func Read(ctx context.Context, conn *nats.Conn, stream, subject string, after uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		if err := read(ctx, conn, stream, subject, after, yield); err != nil {
			yield(Message{}, fmt.Errorf("reading %s: %w", stream, err))
		}
	}
}

func read(ctx context.Context, conn *nats.Conn, stream, subject string, after uint64, yield func(Message, error) bool) error {
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	ask := func(after uint64) error {
		request, err := json.Marshal(pageRequest{Seq: after + 1, Subject: subject, Batch: pageMessages, MaxBytes: pageBytes})
		if err != nil {
			return err
		}
		return conn.PublishRequest("$JS.API.DIRECT.GET."+stream, replies.Subject, request)
	}
	if err := ask(after); err != nil {
		return err
	}
	for more := true; more; {
		var page []Message
		if page, more, err = receive(ctx, replies); err != nil {
			return err
		}
		// The server reads the next page while the caller works on this one.
		if more {
			if err := ask(page[len(page)-1].Seq); err != nil {
				return err
			}
		}
		for _, message := range page {
			if !yield(message, nil) {
				return nil
			}
		}
	}
	return nil
}

type pageRequest struct {
	Seq      uint64 `json:"seq"`
	Subject  string `json:"next_by_subj"`
	Batch    int    `json:"batch"`
	MaxBytes int    `json:"max_bytes"`
}

func receive(ctx context.Context, replies *nats.Subscription) (page []Message, more bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	for {
		msg, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return nil, false, err
		}
		switch status := msg.Header.Get("Status"); status {
		case "":
			seq, err := strconv.ParseUint(msg.Header.Get(nats.JSSequence), 10, 64)
			if err != nil {
				return nil, false, err
			}
			page = append(page, Message{Seq: seq, Data: msg.Data})
		case "204", "404": // the end of the page; no message at all
			return page, len(page) > 0 && msg.Header.Get("Nats-Num-Pending") != "0", nil
		default:
			return nil, false, fmt.Errorf("%s %s", status, msg.Header.Get("Description"))
		}
	}
}
