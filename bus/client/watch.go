package client

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
)

// WatchMail follows from now on the mail that the caller may see, of one recipient's mailbox or, with "", of all. It is otherwise as WatchRecent.
func (l Line) WatchMail(ctx context.Context, mailbox string, ready func(), each func(bus.Sequenced) error) error {
	var q *bus.MailWatch
	var failed error
	err := l.Repeat(ctx, time.Time{}, func(ctx context.Context, c *Client) error {
		if q == nil {
			daemon, err := Call(ctx, c, bus.DaemonStatus, bus.None{})
			if err != nil {
				return err
			}
			q = &bus.MailWatch{After: daemon.Events, Mailbox: mailbox}
			ready()
		}
		for {
			run, err := Call(ctx, c, bus.WatchMail, *q)
			if err != nil {
				return err
			}
			for _, event := range run.Events {
				if failed = each(event); failed != nil {
					return nil
				}
			}
			q.After = run.Next
		}
	})
	if failed != nil || ctx.Err() != nil && q != nil { // a watch that never began has seen nothing
		return failed
	}
	return err
}

// WatchRecent follows the log from that many events before now, and misses and repeats nothing when the
// daemon restarts. It calls ready once its starting point is fixed, and then
// each for every event whose topic matches filter, until ctx ends or each fails.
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
