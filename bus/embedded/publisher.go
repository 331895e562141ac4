package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"supercode/bus"
)

// minBatch is the smallest append that goes as an atomic batch, unless it has joined records. A plain publish costs one fsync
// an event. A batch costs six syncs and a staging store, whatever its length.
const minBatch = 16

// errWrite marks a failure after which JetStream answers no more appends.
var errWrite = errors.New("the write failed")

// publisher speaks JetStream's publishing protocol, for one caller at a time.
type publisher struct {
	conn   *nats.Conn
	failed <-chan string
	inbox  string
	acks   chan *nats.Msg
	round  uint64 // tells this call's acknowledgements from those of one that was abandoned
}

func newPublisher(conn *nats.Conn, failed <-chan string) (*publisher, error) {
	p := &publisher{conn: conn, failed: failed, inbox: conn.NewInbox() + ".", acks: make(chan *nats.Msg, 64)}
	_, err := conn.ChanSubscribe(p.inbox+"*", p.acks)
	return p, err
}

// publish returns once JetStream has synced the records.
func (p *publisher) publish(ctx context.Context, after uint64, records []bus.Record) error {
	reply, batch := p.nextReply(), ""
	if len(records) >= minBatch || slices.ContainsFunc(records, func(r bus.Record) bool { return r.Joined }) {
		batch = bus.RandomHex(6)
	}
	for i, record := range records {
		msg := &nats.Msg{Subject: bus.LogPrefix + record.Topic, Data: record.Data, Header: nats.Header{}}
		// Each plain publish rests on the one before, so the last one's acknowledgement speaks for all.
		if batch == "" || i == 0 {
			msg.Header.Set(server.JSExpectedLastSeq, strconv.FormatUint(after+uint64(i), 10))
		}
		if batch != "" {
			msg.Header.Set(server.JSBatchId, batch)
			msg.Header.Set(server.JSBatchSeq, strconv.Itoa(i+1))
		}
		if i == len(records)-1 {
			msg.Reply = reply
			if batch != "" {
				msg.Header.Set(server.JSBatchCommit, "1")
			}
		}
		if err := p.conn.PublishMsg(msg); err != nil {
			return err
		}
	}
	ack, err := p.await(ctx, reply)
	if err != nil {
		return err
	}
	return ack.ToError()
}

// drain returns once the stream has dealt with everything that was sent to it.
// It takes its messages in order, and this last one it can only refuse.
func (p *publisher) drain(ctx context.Context) error {
	reply := p.nextReply()
	impossible := nats.Header{server.JSExpectedLastSeq: {strconv.Itoa(math.MaxInt64 / 16)}}
	if err := p.conn.PublishMsg(&nats.Msg{Subject: bus.LogPrefix + "drain", Reply: reply, Header: impossible}); err != nil {
		return err
	}
	ack, err := p.await(ctx, reply)
	if err != nil {
		return err
	}
	if !server.IsNatsErr(ack.ToError(), server.JSStreamWrongLastSequenceErrF) {
		return fmt.Errorf("%w: %w", errWrite, ack.ToError())
	}
	return nil
}

func (p *publisher) nextReply() string {
	for len(p.acks) > 0 {
		<-p.acks
	}
	p.round++
	return p.inbox + strconv.FormatUint(p.round, 36)
}

func (p *publisher) await(ctx context.Context, reply string) (*server.JSPubAckResponse, error) {
	timeout := time.NewTimer(serverTimeout)
	defer timeout.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timeout.C:
			return nil, fmt.Errorf("%w: no answer in %v", errWrite, serverTimeout)
		case failure := <-p.failed:
			return nil, fmt.Errorf("%w: %s", errWrite, failure)
		case msg := <-p.acks:
			if msg.Subject != reply {
				continue
			}
			var ack server.JSPubAckResponse
			if json.Unmarshal(msg.Data, &ack) != nil || ack.Error == nil && ack.PubAck == nil {
				return nil, fmt.Errorf("%w: the stream is not there (%s)", errWrite, msg.Header.Get("Status"))
			}
			return &ack, nil
		}
	}
}
