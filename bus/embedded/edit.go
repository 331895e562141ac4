package embedded

import (
	"context"
	"io"

	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
)

// Stream is one of the two.
type Stream string

// The streams.
const (
	Events Stream = streams.Events
	Turns  Stream = streams.Turns
)

// Message is one record of a stream.
type Message struct {
	Seq     uint64
	Subject string
	Data    []byte
}

// Edit gives the data with which a message is to be kept. It leaves the message's own as it is.
type Edit func(Message) ([]byte, error)

// Scan shows edit each message of a stream, as Rewrite would, and changes nothing.
func (l *Log) Scan(ctx context.Context, stream Stream, edit Edit) error {
	if stream == Events {
		if err := fsck.Verify(l.store.home); err != nil {
			return err
		}
	}
	from, err := l.store.snapshot(ctx, string(stream), false)
	if err != nil {
		return err
	}
	defer from.Close()
	return from.copyTo(io.Discard, edit)
}

// CheckRewriteRoom refuses a disk that has no room for a copy of either stream.
func (l *Log) CheckRewriteRoom(ctx context.Context) error {
	for _, stream := range []string{streams.Events, streams.Turns} {
		info, err := l.store.info(ctx, stream)
		if err == nil {
			err = l.store.home.CheckLastRoom(int(info.State.Bytes))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Rewrite replaces a stream by a copy with each message as edit gives it, and removes the original's files.
// A crash leaves one or the other. Nothing else may use the store meanwhile. doing words its progress.
func (l *Log) Rewrite(ctx context.Context, stream Stream, doing string, edit Edit) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	info, err := l.store.info(ctx, string(stream))
	if err != nil {
		return err
	}
	if _, err := l.store.rewrite(ctx, doing, info.Config, edit); err != nil {
		return err
	}
	return l.blockNames.sync()
}
