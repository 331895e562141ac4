package codex

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// patience bounds each step that a healthy Codex takes in a moment.
const patience = 5 * time.Second

// conn is one app-server process with one thread of ours.
type conn struct {
	*stdio.Pipe
	peer    jsonrpc.Peer
	session bus.Session // fixed once Start returns
	// notesInterrupts is true if Codex has been told to leave that to us.
	notesInterrupts bool

	mu      sync.Mutex
	changed *sync.Cond // signalled after each message, and at the end
	gone    bool
	// cutShort is set by a Close during a turn, with what its subagents had used.
	cutShort *bus.Tokens
	chosen   *policy // the thread's, if it has changed since the start
	tracker
}

func newConn(process proc.Child) *conn {
	c := &conn{
		Pipe:    stdio.New(process),
		session: bus.Session{Harness: Name, Process: process.ID(), Guardian: process.Guardian(), Steers: true},
	}
	c.changed = sync.NewCond(&c.mu)
	c.tracker = newTracker(c.Emit)
	c.peer = jsonrpc.Peer{Send: c.Send, Handle: c.handle}
	c.Run(program, c.peer.Receive, func(cause error) {
		c.peer.Close(cause)
		c.locked(func() { c.gone = true })
	})
	return c
}

func (c *conn) handle(message jsonrpc.Request) {
	known := true
	c.locked(func() {
		if message.ID == nil {
			c.notified(message.Method, message.Params)
			c.noteSettings(message)
		} else {
			known = c.asked(message)
		}
	})
	if !known {
		// If this fails the process has ended, which the end of Events reports.
		_ = jsonrpc.Refuse(&c.peer, message.ID, jsonrpc.MethodNotFound, "supercode does not answer "+message.Method)
	}
}

// noteSettings takes in what the user of a terminal UI on the thread chooses with /permissions.
func (c *conn) noteSettings(message jsonrpc.Request) {
	if message.Method != "thread/settings/updated" {
		return
	}
	update := harness.Parse[struct {
		ThreadID       string
		ThreadSettings struct {
			policy
			SandboxPolicy struct{ Type string }
		}
	}](message.Params)
	if update.ThreadID == c.thread {
		c.chosen = &update.ThreadSettings.policy
		c.chosen.Sandbox = update.ThreadSettings.SandboxPolicy
		c.output(bus.Output{Kind: harness.SessionChanged})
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

func (c *conn) own(t thread) {
	c.locked(func() { c.thread, c.stored = t.ID, cursorAtEnd(t.Path) })
}

func (c *conn) Session() bus.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.chosen != nil {
		return c.chosen.apply(c.session)
	}
	return c.session
}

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
	c.locked(func() {
		before = c.newest
		switch {
		case in.SteerOnly && !c.busy():
			err = harness.ErrIdle
		case c.runsUserCommand():
			err = harness.ErrBusy
		default:
			c.offer(in)
		}
	})
	if err != nil {
		return "", err
	}
	if in.SteerOnly {
		params.Expected = before
	}

	var outcome bus.Outcome
	answered := make(chan error, 1)
	jsonrpc.Go(&c.peer, params.method(), params, func(result inputResult, err error) {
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
		c.Abort()
		err := <-answered
		return outcome, err
	}
}

// Compact implements harness.Compactor.
func (c *conn) Compact(ctx context.Context) error {
	var before string
	c.locked(func() { before = c.newest })
	if _, err := jsonrpc.Call[jsonrpc.Empty](ctx, &c.peer, "thread/compact/start", target{Thread: c.session.ID}); err != nil {
		return err
	}
	c.await(ctx, func() bool { return c.newest != before })
	return ctx.Err()
}

func (c *conn) Recall(_ context.Context, offset int64, each func(text string)) error {
	return harness.Recall(Harness{}, c.session.Transcript, offset, each)
}
