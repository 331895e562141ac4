package codex

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/jsonrpc"
)

// patience bounds each step that a healthy Codex takes in a moment.
const patience = 5 * time.Second

// conn is one app-server process with one thread of ours.
type conn struct {
	*harness.Feed
	process harness.Process
	peer    jsonrpc.Peer
	session bus.Session   // fixed once Start returns
	ended   chan struct{} // closed when read returns

	mu      sync.Mutex
	changed *sync.Cond // signalled after each message, and at the end
	gone    bool
	tracker
}

func newConn(process harness.Process) *conn {
	c := &conn{
		Feed:    harness.NewFeed(),
		process: process,
		session: bus.Session{Harness: Name, Process: process.ID(), Guardian: process.Guardian(), Steers: true},
		ended:   make(chan struct{}),
	}
	c.changed = sync.NewCond(&c.mu)
	c.tracker = newTracker(c.Emit)
	write := jsonrpc.LineWriter(process.Stdin())
	c.peer.Handle = c.handle
	c.peer.Send = func(message []byte) error {
		err := write(message)
		if errors.Is(err, syscall.EPIPE) || errors.Is(err, os.ErrClosed) {
			process.Stop()
			return cmp.Or(process.Err(), errExited) // which says more than a broken pipe
		}
		return err
	}
	go c.read()
	return c
}

var errExited = errors.New("codex exited")

func (c *conn) read() {
	defer close(c.ended)
	_, err := harness.Lines(c.process.Stdout(), c.peer.Receive)
	c.process.Stop()
	err = cmp.Or(err, c.process.Err(), errExited)
	c.peer.Close(err)
	c.Finish(err)
	c.locked(func() { c.gone = true })
}

func (c *conn) handle(message jsonrpc.Request) {
	known := true
	c.locked(func() {
		if message.ID == nil {
			c.notified(message.Method, message.Params)
		} else {
			known = c.asked(message)
		}
	})
	if !known {
		// If this fails the process has ended, which read reports.
		_ = jsonrpc.Refuse(&c.peer, message.ID, jsonrpc.MethodNotFound, "supercode does not answer "+message.Method)
	}
}

func (c *conn) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.changed.Broadcast()
}

// await waits until the tracker meets the condition, the process ends or ctx does.
func (c *conn) await(ctx context.Context, condition func() bool) {
	defer context.AfterFunc(ctx, func() { c.locked(func() {}) })()
	c.mu.Lock()
	defer c.mu.Unlock()
	for !condition() && !c.gone && ctx.Err() == nil {
		c.changed.Wait()
	}
}

func (c *conn) own(thread string) { c.locked(func() { c.thread = thread }) }

func (c *conn) Session() bus.Session { return c.session }

func (c *conn) Capabilities() bus.Capabilities { return Harness{}.Info().Capabilities }

func (c *conn) Submit(ctx context.Context, in harness.Input) (bus.Outcome, error) {
	text, err := literal(ctx, &c.peer, c.session.Cwd, in.Text)
	if err != nil {
		return "", err
	}
	params := inputParams{Thread: c.session.ID, ClientID: in.ID, Input: text}
	// Given a path, Codex would swap an image that it cannot read for a note, and go on.
	for _, image := range in.Images {
		data, err := harness.ReadImage(image)
		if err != nil {
			return "", err
		}
		params.Input = append(params.Input, part{Type: "image", URL: harness.DataURL(image.MediaType, data)})
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	var before string
	idle := false
	c.locked(func() {
		before = c.newest
		if idle = in.SteerOnly && !c.busy(); !idle {
			c.offer(in)
		}
	})
	if idle {
		return "", harness.ErrIdle
	}
	if in.SteerOnly {
		params.Expected = before
	}

	var outcome bus.Outcome
	answered := make(chan error, 1)
	go jsonrpc.Go(&c.peer, params.method(), params, func(result inputResult, err error) {
		c.locked(func() { outcome, err = c.answered(in.ID, before, cmp.Or(result.Turn.ID, result.TurnID), err) })
		answered <- err
	})
	select {
	case err := <-answered:
		return outcome, err
	case <-ctx.Done():
	}
	// An error must mean that the input will never run. Only an answer, or the end of Codex, settles that.
	select {
	case err := <-answered:
		return outcome, err
	case <-time.After(patience):
		c.Finish(errors.New("codex stopped answering"))
		c.process.Stop()
		err := <-answered
		return outcome, err
	}
}

func (c *conn) Interrupt(ctx context.Context) error {
	return c.halt(ctx, false)
}

// halt interrupts the thread and its subagents. Codex leaves their commands
// running, so it ends those as well: all, or those that the turn started.
func (c *conn) halt(ctx context.Context, all bool) error {
	// Codex can interrupt a turn only once it has announced it.
	c.await(ctx, func() bool { return !c.busy() || c.turns[c.thread] == c.newest })
	var turns, earlier map[string]string
	c.locked(func() { turns, earlier = maps.Clone(c.turns), maps.Clone(c.commands) })
	var errs []error
	for thread, turn := range turns {
		if turn != "" {
			_, err := jsonrpc.Call[jsonrpc.Empty](ctx, &c.peer, "turn/interrupt", target{Thread: thread, Turn: turn})
			if !refused(err, "no active turn", "expected active turn", "thread not found") {
				errs = append(errs, err)
			}
		} else if !all {
			continue
		}
		errs = append(errs, c.endCommands(ctx, thread, func(item string) bool { return !all && cmp.Or(earlier[item], turn) != turn }))
	}
	return errors.Join(append(errs, ctx.Err())...)
}

func (c *conn) endCommands(ctx context.Context, thread string, spare func(item string) bool) error {
	running, err := c.terminals(ctx, thread)
	if len(running.Data) == 0 {
		return err
	}
	// Ending them all sends SIGTERM, on which a sandbox tidies up. Ending one sends SIGKILL.
	if !slices.ContainsFunc(running.Data, func(t terminal) bool { return spare(t.ItemID) }) {
		_, err := jsonrpc.Call[jsonrpc.Empty](ctx, &c.peer, "thread/backgroundTerminals/clean", target{Thread: thread})
		return err
	}
	for _, t := range running.Data {
		if err == nil && !spare(t.ItemID) {
			_, err = jsonrpc.Call[jsonrpc.Empty](ctx, &c.peer, "thread/backgroundTerminals/terminate", target{Thread: thread, Process: t.ProcessID})
		}
	}
	return err
}

func (c *conn) terminals(ctx context.Context, thread string) (terminals, error) {
	running, err := jsonrpc.Call[terminals](ctx, &c.peer, "thread/backgroundTerminals/list", target{Thread: thread})
	if refused(err, "thread not found") { // a subagent that was closed
		err = nil
	}
	return running, err
}

// Background counts a subagent at work, too.
func (c *conn) Background(ctx context.Context) bool {
	var turns map[string]string
	c.locked(func() { turns = maps.Clone(c.turns) })
	for thread, turn := range turns {
		if running, _ := c.terminals(ctx, thread); len(running.Data) > 0 || thread != c.session.ID && turn != "" {
			return true
		}
	}
	return false
}

func (c *conn) Recall(_ context.Context, offset int64, each func(text string)) error {
	return harness.Recall(Harness{}, c.session.Transcript, offset, each)
}

func (c *conn) Close() error {
	c.Finish(nil) // the interrupt below is not something that the session did
	// A sandbox removes its mount points from the workspace only if Codex outlives the command.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if c.halt(ctx, true) == nil {
		c.await(ctx, func() bool { return len(c.commands) == 0 })
	}
	c.shutDown()
	return nil
}

// shutDown signals Codex. Closing its stdin instead would take 2 s with an MCP server.
func (c *conn) shutDown() {
	c.process.Stop()
	<-c.ended
}

// discard ends a conn whose events nobody else reads.
func (c *conn) discard() {
	c.shutDown()
	for range c.Events() {
	}
}
