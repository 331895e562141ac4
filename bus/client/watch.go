package client

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
)

// Watch follows the log from now on, and misses and repeats nothing when the
// daemon restarts. It calls ready once its starting point is fixed, and then
// each for every event whose topic matches filter, until ctx ends or each fails.
func (l Line) Watch(ctx context.Context, filter string, ready func(), each func(sequence uint64, event []byte) error) error {
	return l.WatchRecent(ctx, filter, 0, ready, each)
}

// WatchRecent is Watch, starting that many events of the log before now.
func (l Line) WatchRecent(ctx context.Context, filter string, back uint64, ready func(), each func(sequence uint64, event []byte) error) error {
	var next uint64
	var failed error
	err := l.Repeat(ctx, time.Time{}, func(ctx context.Context, c *Client) error {
		daemon, err := Call(ctx, c, bus.DaemonStatus, bus.None{})
		if err != nil {
			return err
		}
		if next == 0 {
			ready()
			next = daemon.Events + 1 - min(back, daemon.Events)
		}
		if next > daemon.Events { // a restored log is shorter
			next = daemon.Events + 1
		}
		return consume(ctx, c.conn, bus.LogPrefix+filter, next, func(sequence uint64, event []byte) bool {
			next, failed = sequence+1, each(sequence, event)
			return failed == nil
		})
	})
	if failed != nil || ctx.Err() != nil {
		return failed
	}
	return err
}

func consume(ctx context.Context, conn *nats.Conn, subject string, from uint64, each func(uint64, []byte) bool) error {
	js, err := jetstream.NewWithAPIPrefix(conn, streams.OutsideAPI)
	if err != nil {
		return err
	}
	consumer, err := js.OrderedConsumer(ctx, streams.Events, jetstream.OrderedConsumerConfig{
		FilterSubjects:   []string{subject},
		DeliverPolicy:    jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:      from,
		MaxResetAttempts: 1,
	})
	if err != nil {
		return err
	}
	events, err := consumer.Messages(jetstream.PullMaxBytes(2 * bus.MaxPayload))
	if err != nil {
		return err
	}
	defer events.Stop()
	for {
		msg, err := events.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil || !each(meta.Sequence.Stream, msg.Data()) {
			return err
		}
	}
}
