package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/sys/filewatch"
	"supercode/bus/sys/home"
)

// Line is one caller's way to the daemon from another process. It connects on
// first use, starting the daemon if none runs, and again whenever the
// connection has broken. It is safe for concurrent use.
type Line struct {
	*connection
	caller bus.Caller
	// tell is as in Telling.
	tell func(bus.Progress)
}

// connection is what the lines of one process share.
type connection struct {
	LineOptions
	dir    home.Dir
	warned sync.Once
	bound  bound

	mu      sync.Mutex
	current *Client
}

// LineOptions is what a Line needs to know of its process.
type LineOptions struct {
	// Say hears of a slow start, of a wait for a stopped daemon, and once of a daemon of another release.
	Say func(string)
	// Hosted reports whether this process ends with a harness that supercode runs. It then starts no daemon, as that would end too.
	Hosted func() bool
	// Kept, if set, reports whether that harness has a keeper of this home. It then waits for the next daemon, as the keeper does.
	Kept func() bool
}

// NewLine gives the owner's line.
func NewLine(dir home.Dir, options LineOptions) Line {
	return Line{connection: &connection{dir: dir, LineOptions: options}}
}

// For gives a line on the same connection that calls as caller.
func (l Line) For(caller bus.Caller) Line { return Line{connection: l.connection, caller: caller} }

// Telling gives a line whose waits on a message call tell: with only its id before it is
// stored, with its progress once it is, and again for each approval that holds it up.
func (l Line) Telling(tell func(bus.Progress)) Line {
	l.tell = tell
	return l
}

func (l Line) told(progress bus.Progress) {
	if l.tell != nil {
		l.tell(progress)
	}
}

// Home is the state directory of the daemon that the line reaches.
func (l Line) Home() home.Dir { return l.dir }

// Caller is who calls.
func (l Line) Caller() bus.Caller { return l.caller }

// Close ends the connection, for every line that shares it.
func (l Line) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil {
		l.current.Close()
	}
}

// Running connects to a daemon that runs already, or gives ErrNoDaemon.
func (l Line) Running() (*Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil || l.current.conn.IsClosed() {
		var options []nats.Option
		if !l.bound.deadline.IsZero() {
			limit := min(l.bound.limit(), handshakeTimeout)
			options = append(options, nats.Timeout(limit), nats.FlusherTimeout(limit))
		}
		dialed, err := Dial(l.dir, options...)
		if err != nil {
			return nil, err
		}
		dialed.OnOtherVersion = l.otherVersion
		l.current = dialed
	}
	return l.current.For(l.caller)
}

// Connect is Running, after starting a daemon if there is none.
func (l Line) Connect(ctx context.Context) (*Client, error) { return l.connect(ctx, false) }

var errStopped = errors.New("the daemon is stopped")

func (l Line) connect(ctx context.Context, unlessStopped bool) (*Client, error) {
	ctx, cancel := l.bound.step(ctx)
	defer cancel()
	if c, err := l.Running(); !errors.Is(err, ErrNoDaemon) {
		return c, err
	}
	if !unlessStopped && l.Kept != nil && l.Kept() {
		return l.awaitDaemon(ctx, time.Time{})
	}
	if l.Hosted() {
		return nil, fmt.Errorf("%w, and a hosted session cannot start one", errStopped)
	}
	starter, err := NewStarter(ctx, l.dir)
	if err != nil {
		return nil, err
	}
	defer starter.Close()
	// A daemon may be killed while it starts, or just after.
	const maxStarts = 3
	for starts := 1; ; starts++ {
		if c, err := l.Running(); !errors.Is(err, ErrNoDaemon) || starts > maxStarts {
			return c, err
		}
		if _, err := os.Stat(l.dir.Stopped()); err == nil && unlessStopped {
			return nil, errStopped
		}
		if err := starter.Start(ctx, l.Say); err != nil && (!errors.Is(err, errSilentEnd) || starts == maxStarts) {
			return nil, err
		}
	}
}

// reconnect replaces a daemon that crashed. One that was stopped on purpose is
// the owner's to start, so it waits for that, until the deadline if there is one.
func (l Line) reconnect(ctx context.Context, deadline time.Time) (*Client, error) {
	if _, err := os.Stat(string(l.dir)); err != nil {
		return nil, err
	}
	if c, err := l.connect(ctx, true); !errors.Is(err, errStopped) {
		return c, err
	}
	return l.awaitDaemon(ctx, deadline)
}

// awaitDaemon waits for somebody else to start one, until the deadline if there is one.
func (l Line) awaitDaemon(ctx context.Context, deadline time.Time) (*Client, error) {
	ctx, end := l.bound.step(ctx)
	defer end()
	ctx, cancel := withDeadline(ctx, deadline, 0)
	defer cancel()
	var c *Client
	sayOnce := sync.OnceFunc(func() {
		if l.Kept == nil || !l.Kept() {
			l.Say("the daemon was stopped; waiting for it to be started again")
		}
	})
	// The daemon sets the socket's mode once it listens, so a change follows any refusal.
	err := filewatch.Until(ctx, string(l.dir), func() (_ bool, err error) {
		if c, err = l.Running(); !errors.Is(err, ErrNoDaemon) {
			return true, err
		}
		if _, err := os.Stat(string(l.dir)); err != nil {
			return true, err
		}
		sayOnce()
		return false, nil
	})
	if err != nil && ctx.Err() != nil {
		return nil, errStopped
	}
	return c, err
}

func (c *connection) otherVersion(version string) {
	c.warned.Do(func() {
		c.Say(fmt.Sprintf("this is supercode %s, but the daemon is %s; `supercode daemon restart` replaces it", bus.Version, version))
	})
}
