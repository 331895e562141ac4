package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus"
)

const (
	// patience is how much longer than asked a daemon may take before it counts as hung.
	patience = 30 * time.Second
	// requestTimeout bounds a request that is no wait. A harness's start is the slowest.
	requestTimeout = 5 * time.Minute
	// maxQuickLosses ends the repeats of a request that brings down every daemon that it meets.
	maxQuickLosses = 20
)

// ErrNoReply means that a request went out, and that its outcome is unknown.
var ErrNoReply = errors.New("the daemon did not reply")

// Request makes one call. If the daemon goes away, a query is repeated to the
// next one; anything else may have been done, and gives ErrNoReply.
func Request[Request, Reply any](ctx context.Context, l Line, route bus.Route[Request, Reply], request Request) (reply Reply, err error) {
	attempt := func(ctx context.Context, c *Client) error {
		reply, err = Call(ctx, c, route, request)
		return err
	}
	if strings.HasPrefix(route.Subject, "query.") {
		err = l.Repeat(ctx, time.Now().Add(bus.FirstAttemptWait), attempt)
		return reply, err
	}
	c, err := l.Connect(ctx)
	if err != nil {
		return reply, err
	}
	if _, err = l.try(ctx, c, time.Now().Add(requestTimeout), attempt); errors.Is(err, ErrNoReply) {
		err = fmt.Errorf("%w\nIt may have done what was asked; look before you try again", err)
	}
	return reply, err
}

// Repeat runs attempt, and runs it again on a new connection whenever it fails
// because the daemon went away. It gives ErrNoReply if no daemon is back by the
// deadline, of which the zero value is none.
func (l Line) Repeat(ctx context.Context, deadline time.Time, attempt func(context.Context, *Client) error) error {
	c, err := l.Connect(ctx)
	if err != nil {
		return err
	}
	return l.repeatFrom(ctx, c, deadline, attempt)
}

// resume is Repeat for the later steps of a job, which leave a stopped daemon stopped.
func (l Line) resume(ctx context.Context, deadline time.Time, attempt func(context.Context, *Client) error) error {
	c, err := l.Running()
	if err != nil {
		if c, err = l.reconnect(ctx, deadline); err != nil {
			return fmt.Errorf("%w: %w", ErrNoReply, err)
		}
	}
	return l.repeatFrom(ctx, c, deadline, attempt)
}

func (l Line) repeatFrom(ctx context.Context, c *Client, deadline time.Time, attempt func(context.Context, *Client) error) error {
	for quickLosses := 0; ; quickLosses++ {
		began := time.Now()
		lost, err := l.try(ctx, c, deadline, attempt)
		if time.Since(began) > time.Second {
			quickLosses = 0
		}
		if !lost || quickLosses == maxQuickLosses {
			return err
		}
		if c, err = l.reconnect(ctx, deadline); err != nil {
			return fmt.Errorf("%w: %w", ErrNoReply, err)
		}
	}
}

// try runs one attempt, and says whether the connection was lost under it.
func (l Line) try(ctx context.Context, c *Client, deadline time.Time, attempt func(context.Context, *Client) error) (lost bool, err error) {
	ctx, end := l.bound.step(ctx)
	defer end()
	ctx, cancel := withDeadline(ctx, deadline, max(0, -time.Until(deadline))+patience)
	defer cancel()
	err = attempt(ctx, c)
	switch {
	case err != nil && ctx.Err() != nil:
		return false, fmt.Errorf("%w in time; `supercode daemon logs` may say why", ErrNoReply)
	case c.HungUp(ctx, err):
		return true, fmt.Errorf("%w: it went away", ErrNoReply)
	case errors.Is(err, nats.ErrNoResponders):
		return false, fmt.Errorf("the running daemon cannot do this; if it is an older one, `supercode daemon restart` replaces it (%w)", err)
	}
	return false, err
}

// HungUp reports whether a call ended with err because the daemon went away. One
// that shuts down stops answering a moment before it closes the connection.
func (c *Client) HungUp(ctx context.Context, err error) bool {
	if _, refused := errors.AsType[*bus.Error](err); err == nil || refused {
		return false
	}
	conn := c.conn
	closed := conn.StatusChanged(nats.CLOSED)
	defer conn.RemoveStatusListener(closed)
	if !conn.IsClosed() {
		select {
		case <-closed:
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
	return conn.IsClosed()
}

func withDeadline(ctx context.Context, deadline time.Time, extra time.Duration) (context.Context, context.CancelFunc) {
	if deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(extra))
}

// Left is the Timeout of a request that must end by the deadline.
func Left(deadline time.Time) bus.Duration {
	if deadline.IsZero() {
		return 0
	}
	return bus.Duration(max(time.Until(deadline), time.Millisecond))
}
