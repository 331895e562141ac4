package opencode

import (
	"cmp"
	"context"
	"slices"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// turn is a run of OpenCode's: one or more steps, each a call of the model and of the tools that it asks for.
type turn struct {
	end         bus.Turn
	phase       phase
	interrupted bool
	compaction  bool // it was begun by Compact

	// calls are the tool calls of the step under way, in order.
	calls []*toolCall
}

type phase int

const (
	requested phase = iota // the server has yet to begin
	running
	stopped // the turn ends once our unread inputs are settled
)

// toolCall is a call, and its result once it has one.
type toolCall struct {
	bus.Tool
	ended bool
}

// input is a message for the model.
type input struct {
	text string
	// key is the server's id for it.
	key string

	ours      bool
	id        string
	images    []stdio.Block
	steer     bool
	takenBack bool

	// work is what it announces the end of, if it is not ours.
	work *bus.Work
}

// usage is that of one call of a model.
type usage struct {
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

func (u usage) tokens() bus.Tokens {
	t := u.Tokens
	return bus.Tokens{Input: t.Input + t.Cache.Read + t.Cache.Write, Output: t.Output + t.Reasoning}
}

func (c *conn) begin(input string) {
	c.turn = &turn{}
	c.Output(bus.Output{Kind: bus.TurnBegan, Input: input})
}

// started notes that the server runs, for us or by itself.
func (c *conn) started(ctx context.Context) {
	if c.turn == nil {
		c.begin("")
	}
	if c.turn.phase != running && c.turn.interrupted {
		c.must(c.api.interrupt(ctx))
	}
	c.turn.phase = running
}

// settle reports the fate of the unread inputs that match.
func (c *conn) settle(fate bus.OutputKind, matches func(*input) bool) {
	c.unread = slices.DeleteFunc(c.unread, func(in *input) bool {
		if !matches(in) {
			return false
		}
		if in.ours || fate == bus.InputTaken {
			// Nobody else has this server, so what is not ours is from OpenCode or a plug-in.
			c.Emit(harness.Event{Output: bus.Output{Kind: fate, Input: in.id, Text: in.text}, Work: in.work, Continues: !in.ours && in.work == nil})
		}
		return true
	})
}

func (c *conn) find(key string) *input {
	if i := slices.IndexFunc(c.unread, func(in *input) bool { return in.key == key }); i >= 0 {
		return c.unread[i]
	}
	return nil
}

func (c *conn) toolStarted(tool bus.Tool) *toolCall {
	if i := slices.IndexFunc(c.turn.calls, func(call *toolCall) bool { return call.ID == tool.ID }); i >= 0 {
		return c.turn.calls[i]
	}
	call := &toolCall{Tool: tool}
	c.turn.calls = append(c.turn.calls, call)
	c.Output(bus.Output{Kind: bus.ToolStarted, Tool: &tool})
	return call
}

// endTools reports the step's results. Tools run while the model is still
// speaking, and its output after a result would be taken for proof that it has read that.
func (c *conn) endTools() {
	for _, call := range c.turn.calls {
		failed := call.Failed || !call.ended || c.turn.interrupted
		c.Output(bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{ID: call.ID, Name: call.Name, Output: call.Output, Failed: failed}})
	}
	c.turn.calls = nil
}

// stepEnded takes a reply that the model has finished.
func (c *conn) stepEnded(used usage) {
	c.Output(bus.Output{Kind: harness.ModelHeard})
	c.endTools()
	c.spend(used)
	end := &c.turn.end
	end.Status, end.Error, end.Pause = "", "", nil
	end.Context.Used = used.tokens().Input + used.tokens().Output
}

// spend counts a call of a model towards the running turn, be it a subagent's or a compaction's.
func (c *conn) spend(used usage) {
	if c.turn != nil {
		c.turn.end.Tokens.Input += used.tokens().Input
		c.turn.end.Tokens.Output += used.tokens().Output
		c.turn.end.Cost += stdio.Micros(used.Cost)
	}
}

func (c *conn) compacted(summary string) {
	c.turn.end.Context.Used = 0
	c.Output(bus.Output{Kind: bus.Compacted, Text: summary})
}

// fail notes an error, which is the turn's unless a later step succeeds.
func (t *turn) fail(message string, pause *bus.Pause) {
	t.end.Status, t.end.Error, t.end.Pause = bus.TurnFailed, message, pause
}

// stop notes that the server has stopped running, and takes back what it has not read.
func (c *conn) stop(ctx context.Context) {
	c.turn.phase = stopped
	c.endTools()
	for _, in := range slices.Clone(c.unread) {
		if in.ours && !in.takenBack {
			in.takenBack = true
			c.must(c.api.takeBack(ctx, in))
		}
	}
	c.endIfSettled()
}

func (c *conn) endIfSettled() {
	t := c.turn
	if t == nil || t.phase != stopped || slices.ContainsFunc(c.unread, func(in *input) bool { return in.takenBack }) {
		return
	}
	c.closeRequests(func(r *request) bool { return r.session == c.session.ID || t.interrupted && !c.work[r.session] })
	t.end.Status = cmp.Or(t.end.Status, bus.TurnCompleted)
	if t.interrupted {
		t.end.Status, t.end.Error, t.end.Pause = bus.TurnInterrupted, "", nil
	}
	t.end.Context.Size = c.model().window
	if t.end.Context.Used == 0 || t.end.Context.Size == 0 {
		t.end.Context = bus.Context{}
	}
	c.turn = nil
	c.Output(bus.Output{Kind: bus.TurnEnded, End: &t.end})
}

// workBegan takes a tool's word that it goes on in the background. The notice of its end may have come first.
func (c *conn) workBegan(work bus.Work) {
	running, known := c.work[work.ID]
	if running {
		return
	}
	c.Emit(harness.Event{Output: bus.Output{Kind: harness.WorkBegan}, Work: &work})
	c.work[work.ID] = true
	if known {
		c.workEnded(&work)
	}
}

func (c *conn) workEnded(work *bus.Work) {
	if !c.work[work.ID] {
		c.work[work.ID] = false
		return
	}
	delete(c.work, work.ID)
	c.closeRequests(func(r *request) bool { return r.session == work.ID })
	c.Emit(harness.Event{Output: bus.Output{Kind: harness.WorkEnded}, Work: work})
}

// Unfinished implements harness.Metered.
func (c *conn) Unfinished() bus.Turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn == nil {
		return bus.Turn{}
	}
	return bus.Turn{Tokens: c.turn.end.Tokens, Cost: c.turn.end.Cost}
}
