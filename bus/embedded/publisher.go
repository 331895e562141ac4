package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
)

// errWrite marks a failure after which JetStream answers no more appends.
var errWrite = errors.New("the write failed")

// publisher speaks JetStream's publishing protocol, for one caller at a time.
type publisher struct {
	conn   *nats.Conn
	failed <-chan string
	inbox  string
	acks   chan *nats.Msg
	round  uint64 // tells this call's acknowledgements from those of one that was abandoned
	costs  costs
}

func newPublisher(conn *nats.Conn, failed <-chan string) (*publisher, error) {
	p := &publisher{conn: conn, failed: failed, inbox: conn.NewInbox() + ".", acks: make(chan *nats.Msg, 4*maxSingles)}
	_, err := conn.ChanSubscribe(p.inbox+"*", p.acks)
	return p, err
}

func (p *publisher) publish(ctx context.Context, after uint64, records []bus.Record, size int) error {
	reply, began := p.nextReply(), time.Now()
	batch := p.costs.preferBatch(len(records))
	for i, record := range records {
		msg := &nats.Msg{Subject: bus.LogPrefix + record.Topic, Data: record.Data, Header: nats.Header{}}
		final := i == len(records)-1
		if !batch || i == 0 {
			msg.Header.Set(server.JSExpectedLastSeq, strconv.FormatUint(after+uint64(i), 10))
		}
		if !batch || final {
			msg.Reply = reply
		}
		if batch {
			msg.Header.Set(server.JSBatchId, strconv.FormatUint(after, 36)+"-"+strconv.FormatUint(p.round, 36))
			msg.Header.Set(server.JSBatchSeq, strconv.Itoa(i+1))
			if final {
				msg.Header.Set(server.JSBatchCommit, "1")
			}
		}
		if err := p.conn.PublishMsg(msg); err != nil {
			return err
		}
	}
	for stored := after; stored != after+uint64(len(records)); {
		ack, err := p.await(ctx, reply)
		if err != nil {
			return err
		}
		if ack.Error != nil {
			return ack.Error
		}
		stored = ack.Sequence
	}
	p.costs.observe(batch, len(records), size, time.Since(began))
	return nil
}

// drain describes the stream once it has dealt with everything that was sent to
// it. It takes its messages in order, and this last one it can only refuse.
func (p *publisher) drain(ctx context.Context) (*jetstream.StreamInfo, error) {
	reply := p.nextReply()
	impossible := nats.Header{server.JSExpectedLastSeq: {strconv.Itoa(math.MaxInt64 / 16)}}
	if err := p.conn.PublishMsg(&nats.Msg{Subject: bus.LogPrefix + "drain", Reply: reply, Header: impossible}); err != nil {
		return nil, err
	}
	ack, err := p.await(ctx, reply)
	if err != nil {
		return nil, err
	}
	if !server.IsNatsErr(ack.ToError(), server.JSStreamWrongLastSequenceErrF) {
		return nil, fmt.Errorf("%w: %w", errWrite, ack.ToError())
	}
	js, err := jetstream.New(p.conn)
	if err != nil {
		return nil, err
	}
	events, err := js.Stream(ctx, streams.Events)
	if err != nil {
		return nil, err
	}
	return events.CachedInfo(), nil
}

func (p *publisher) nextReply() string {
	for len(p.acks) > 0 {
		<-p.acks
	}
	p.round++
	return p.inbox + strconv.FormatUint(p.round, 36)
}

func (p *publisher) await(ctx context.Context, reply string) (*server.JSPubAckResponse, error) {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timeout.C:
			return nil, fmt.Errorf("%w: no answer in %v", errWrite, patience)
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
