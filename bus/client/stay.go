package client

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
)

// Stay keeps the line connected until ctx ends: it replaces a daemon that has
// crashed, and waits for one that was stopped. It calls changed as each daemon comes and goes.
func (l Line) Stay(ctx context.Context, changed func()) error {
	err := l.Repeat(ctx, time.Time{}, func(ctx context.Context, c *Client) error {
		closed := c.conn.StatusChanged(nats.CLOSED)
		defer c.conn.RemoveStatusListener(closed)
		defer changed()
		if changed(); !c.conn.IsClosed() {
			select {
			case <-closed:
			case <-ctx.Done():
			}
		}
		return nats.ErrConnectionClosed
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}
