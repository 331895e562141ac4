package codex

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

func (c *conn) Interrupt(ctx context.Context) error {
	running := false
	c.locked(func() { running = c.busy() })
	if err := c.halt(ctx, false); err != nil || !running || !c.notesInterrupts {
		return err
	}
	note := modelsInput{Type: "message", ID: "msg_" + bus.RandomHex(12), Role: "developer", Content: parts{{Type: "input_text", Text: interruptNote}}}
	if _, err := jsonrpc.Call[jsonrpc.Empty](ctx, &c.peer, "thread/inject_items", injection{Thread: c.session.ID, Items: []modelsInput{note}}); err != nil {
		slog.Warn("Codex's model was not told of an interrupt", "error", err)
	}
	return nil
}

// Codex tells its model that the user has interrupted it on purpose even when its process was ended. So it says nothing, and Interrupt does.
const (
	noInterruptNote = "agents.interrupt_message=false"
	interruptNote   = "Your last turn was interrupted on purpose. The commands that it was running were ended, and may have been done in part."
)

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
	running, err := c.runningCommands(ctx, thread)
	if len(running.Data) == 0 {
		return err
	}
	// Ending them all sends SIGTERM, on which a sandbox tidies up. Ending one sends SIGKILL.
	if !slices.ContainsFunc(running.Data, func(t runningCommand) bool { return spare(t.ItemID) }) {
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

func (c *conn) runningCommands(ctx context.Context, thread string) (runningCommands, error) {
	running, err := jsonrpc.Call[runningCommands](ctx, &c.peer, "thread/backgroundTerminals/list", target{Thread: thread})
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
		if running, _ := c.runningCommands(ctx, thread); len(running.Data) > 0 || thread != c.session.ID && turn != "" {
			return true
		}
	}
	return false
}

func (c *conn) Close() error {
	c.Finish(nil) // the interrupt below is not something that the session did
	c.locked(func() {
		if c.current != nil {
			c.cutShort = new(c.work.tokens)
		}
	})
	// A sandbox removes its mount points from the workspace only if Codex outlives the command.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if c.halt(ctx, true) == nil {
		c.await(ctx, func() bool { return len(c.commands) == 0 })
	}
	return c.Pipe.Close() // which signals Codex: closing its stdin would take 2 s with an MCP server
}

// Unfinished implements harness.Metered.
func (c *conn) Unfinished() (turn bus.Turn) {
	c.locked(func() {
		if c.cutShort != nil {
			own := c.stored.path.factsBefore(harness.TranscriptEnd(string(c.stored.path))).tokens
			turn.Tokens = bus.Tokens{Input: own.Input + c.cutShort.Input, Output: own.Output + c.cutShort.Output}
		}
	})
	return turn
}
