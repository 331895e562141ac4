package keeper

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// The ways in which a Conn ends, and its calls fail, without the harness's word. A call may then have been made or not.
var (
	// ErrLost says that the keeper has died, and its tree has been ended. What it had not passed on is gone.
	ErrLost = errors.New("its keeper has ended")
	// ErrDetached says that Detach has left the keeper running.
	ErrDetached = errors.New("the daemon has let go of its keeper")
)

const (
	// lateLimit is how long after a call's context has ended a keeper may take to answer, before it counts as hung.
	lateLimit = 20 * time.Second
	// callLimit bounds the calls that have no context.
	callLimit = 30 * time.Second
)

// Conn is the daemon's end. It is a harness.Conn, a harness.Compactor and a harness.SharedConn: what
// the adapter lacks gives bus.Unsupported. Its events have At and Cursor, and must be read to their end.
// Whoever has one calls Release or Detach in the end.
type Conn struct {
	files  files
	keeper bus.Process
	socket net.Conn
	peer   *jsonrpc.Peer
	state  state // as of the claim, but for the latest Session and Capabilities

	calls      atomic.Int64
	unfinished atomic.Pointer[bus.Turn] // set by Close
	recalled   atomic.Pointer[func(text string)]
	// held ends at Detach.
	held   context.Context
	detach context.CancelFunc
	events chan harness.Event
	err    error
}

func connect(f files, keeper bus.Process, socket net.Conn) *Conn {
	c := &Conn{files: f, keeper: keeper, socket: socket, events: make(chan harness.Event, 16)}
	c.held, c.detach = context.WithCancel(context.Background())
	c.peer = newPeer(socket, func(r jsonrpc.Request) {
		if each := c.recalled.Load(); each != nil && r.Method == recalledNotice {
			(*each)(harness.Parse[string](r.Params))
		}
	})
	go func() {
		receive(socket, c.peer)
		c.peer.Close(nil)
	}()
	return c
}

// begin sets the events going or, after an error, ends the keeper.
func (c *Conn) begin(err error) (*Conn, error) {
	if err != nil {
		c.Release()
		return nil, err
	}
	go c.follow(c.state.Acknowledged, c.state.Session.Process)
	return c, nil
}

// Release ends the keeper, and waits. Until then the end of its session can be given again, and Recall works.
func (c *Conn) Release() {
	end(c.keeper)
	c.socket.Close()
	if err := c.files.remove(); err != nil {
		slog.Warn("a keeper's files were not removed", "error", err)
	}
}

// call makes one call. If ctx ends it still waits for the answer, which alone says whether the call took effect.
func call[Params, Result any](ctx context.Context, c *Conn, m method[Params, Result], params Params) (result Result, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	q := request[Params]{Number: c.calls.Add(1), Params: params}
	if deadline, has := ctx.Deadline(); has {
		q.Timeout = max(time.Until(deadline), 1)
	}
	answered := make(chan struct{})
	defer context.AfterFunc(ctx, func() { c.hurry(q.Number, answered) })()
	jsonrpc.Go(c.peer, string(m), q, func(r reply[Result], broken error) {
		defer close(answered)
		switch result, err = r.Result, r.Err.err(); {
		case broken != nil && c.held.Err() != nil:
			err = ErrDetached
		case broken != nil:
			err = ErrLost
			c.socket.Close()
		}
	})
	<-answered
	return result, err
}

// hurry cancels a call, and hangs up on a keeper that does not answer even then.
func (c *Conn) hurry(number int64, answered <-chan struct{}) {
	defer time.AfterFunc(lateLimit, func() { c.socket.Close() }).Stop()
	_ = jsonrpc.Notify(c.peer, cancelNotice, number) // if this fails, so has the call
	<-answered
}

// follow passes on the spool's events. Unless it was detached, the harness's tree has ended when Events is closed.
func (c *Conn) follow(cursor int64, harnessProcess bus.Process) {
	defer close(c.events)
	spool := &spoolReader{conn: c, cursor: cursor}
	err := c.pass(bufio.NewReader(spool), cursor)
	switch {
	case c.held.Err() != nil:
		c.err = ErrDetached
		return
	case errors.Is(err, io.EOF):
		c.err = spool.cause
		return
	case errors.Is(err, ErrLost):
		c.err = err
	default:
		c.err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	c.Release()
	proc.End(harnessProcess) // on macOS nothing else ties it to its keeper
}

func (c *Conn) pass(lines *bufio.Reader, cursor int64) error {
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		var event harness.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return err
		}
		cursor += int64(len(line))
		event.Cursor = cursor
		select {
		case c.events <- event:
		case <-c.held.Done():
			return ErrDetached
		}
	}
}

// spoolReader reads the keeper's spool, which ends with the session.
type spoolReader struct {
	conn   *Conn
	cursor int64
	unread []byte
	cause  error // why the session ended
}

func (r *spoolReader) Read(buffer []byte) (int, error) {
	if len(r.unread) == 0 {
		next, err := call(context.Background(), r.conn, readMethod, r.cursor)
		if err != nil {
			return 0, err
		}
		if next.Ended {
			r.cause = next.Err.err()
			return 0, io.EOF
		}
		r.unread = next.Data
		r.cursor += int64(len(next.Data))
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Keeper is the keeper's process.
func (c *Conn) Keeper() bus.Process { return c.keeper }

// Version is the release of supercode that the keeper runs.
func (c *Conn) Version() string { return c.state.Version }

// Backlog gives the cursor after which Events begin, and that of the last event from before the claim.
func (c *Conn) Backlog() (after, last int64) { return c.state.Acknowledged, c.state.Last }

// Last gives the cursor of the keeper's last event so far. Any goroutine may call it.
func (c *Conn) Last(ctx context.Context) (int64, error) {
	now, err := call(ctx, c, statusMethod, bus.None{})
	return now.Last, err
}

// Acknowledge says that no daemon will need the events up to that cursor again. Any goroutine may call it.
func (c *Conn) Acknowledge(cursor int64) {
	_ = jsonrpc.Notify(c.peer, acknowledgeNotice, cursor) // without it they are given again
}

// Detach leaves the session running, for the next daemon to claim. Any goroutine may call it.
func (c *Conn) Detach() {
	c.detach()
	c.socket.Close()
}

// Session implements harness.Conn. Once the keeper has gone, it gives the last that was known.
func (c *Conn) Session() bus.Session {
	ctx, cancel := context.WithTimeout(context.Background(), callLimit)
	defer cancel()
	if now, err := call(ctx, c, statusMethod, bus.None{}); err == nil {
		c.state.Session, c.state.Capabilities = now.Session, now.Capabilities
	}
	return c.state.Session
}

// Capabilities implements harness.Conn.
func (c *Conn) Capabilities() bus.Capabilities { return c.state.Capabilities }

// Events implements harness.Conn.
func (c *Conn) Events() <-chan harness.Event { return c.events }

// Err implements harness.Conn.
func (c *Conn) Err() error { return c.err }

// Submit implements harness.Conn.
func (c *Conn) Submit(ctx context.Context, in harness.Input) (bus.Outcome, error) {
	return call(ctx, c, submitMethod, in)
}

// Interrupt implements harness.Conn.
func (c *Conn) Interrupt(ctx context.Context) error {
	_, err := call(ctx, c, interruptMethod, bus.None{})
	return err
}

// Respond implements harness.Conn.
func (c *Conn) Respond(ctx context.Context, id string, decision bus.Decision, text string) error {
	_, err := call(ctx, c, respondMethod, response{id, decision, text})
	return err
}

// Recall implements harness.Conn.
func (c *Conn) Recall(ctx context.Context, offset int64, each func(text string)) error {
	c.recalled.Store(&each)
	defer c.recalled.Store(nil)
	_, err := call(ctx, c, recallMethod, offset)
	return err
}

// Background implements harness.Conn. If a keeper that lives has not said, something may run.
func (c *Conn) Background(ctx context.Context) bool {
	runs, err := call(ctx, c, backgroundMethod, bus.None{})
	return runs || err != nil && !errors.Is(err, ErrLost)
}

// Compact implements harness.Compactor.
func (c *Conn) Compact(ctx context.Context) error {
	_, err := call(ctx, c, compactMethod, bus.None{})
	return err
}

// Terminal implements harness.SharedConn.
func (c *Conn) Terminal(ctx context.Context) ([]string, error) {
	return call(ctx, c, terminalMethod, bus.None{})
}

// Close implements harness.Conn. The keeper itself stays until Release.
func (c *Conn) Close() error {
	defer time.AfterFunc(lateLimit, func() { c.socket.Close() }).Stop()
	unfinished, err := call(context.Background(), c, closeMethod, bus.None{})
	c.unfinished.Store(&unfinished)
	if errors.Is(err, ErrLost) {
		return nil
	}
	return err
}

// Unfinished implements harness.Metered.
func (c *Conn) Unfinished() bus.Turn { return *c.unfinished.Load() }
