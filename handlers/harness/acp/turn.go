package acp

import (
	"cmp"
	"errors"
	"strings"
	"sync"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/jsonrpc"
	"supercode/handlers/harness/stdio"
)

// turn lasts while a session/prompt is outstanding.
type turn struct {
	end         bus.Turn
	interrupted bool
	// inputs are in the order sent. The one last prompted is proven taken once the model is heard, which sets underWay.
	inputs   []*input
	prompted *input
	underWay bool
	// opened is closed, by open, once the agent has stored the first input or never will.
	opened chan struct{}
	open   func()
	// followUp is a prompt that is owed before the turn may end.
	followUp string

	// text is the latest message, and speaking is true until something else follows it.
	text     strings.Builder
	message  string // its id, if the agent gives one
	speaking bool
	tools    map[string]*tool

	// compacts says of each of OpenCode's messages whether it is a compaction's, whose text summary gathers.
	compacts map[string]bool
	summary  strings.Builder

	// usage is that of the latest result. steps has that of each of OpenCode's steps, where its server tells.
	usage    bus.Tokens
	steps    map[string]bus.Tokens
	lastStep string
}

type input struct {
	id, text string
	steer    bool
	settled  bool
	message  string // OpenCode's id for it
}

type tool struct {
	bus.Tool
	started, ended bool
}

// admit adds an input to the running turn, or to a new one.
func (c *conn) admit(in harness.Input) (*input, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	admitted := &input{id: in.ID, text: in.Text, steer: c.turn != nil}
	switch {
	case c.turn == nil && in.SteerOnly:
		return nil, harness.ErrIdle
	case c.turn == nil:
		opened := make(chan struct{})
		c.turn = &turn{
			prompted: admitted, tools: map[string]*tool{}, steps: map[string]bus.Tokens{}, compacts: map[string]bool{},
			opened: opened, open: sync.OnceFunc(func() { close(opened) }),
		}
		c.Output(bus.Output{Kind: bus.TurnBegan, Input: in.ID})
	case !c.can.Steer:
		return nil, errors.New(c.argv[0] + " cannot be steered; wait for its turn to end")
	}
	c.turn.inputs = append(c.turn.inputs, admitted)
	return admitted, nil
}

// prompt sends an admitted input. Its result is handled beside the reader, as that may take calls of its own.
func (c *conn) prompt(in *input, blocks []stdio.Block) {
	jsonrpc.Go(&c.peer, "session/prompt", params{Session: c.Session().ID, Prompt: blocks}, func(result promptResult, err error) {
		c.Go(func() {
			c.steering.Lock()
			defer c.steering.Unlock()
			c.takeBack()
			if next := c.returned(in, result, err); next != nil {
				c.prompt(next, []stdio.Block{{Type: "text", Text: next.text}})
			}
		})
	})
}

// returned takes a prompt's result, and gives a further one if the turn must go on.
func (c *conn) returned(in *input, result promptResult, err error) *input {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.turn
	t.end.Status, t.end.Error = bus.TurnCompleted, ""
	switch {
	case t.interrupted || result.StopReason == "cancelled":
		t.end.Status = bus.TurnInterrupted
	case err != nil:
		t.end.Status, t.end.Error = bus.TurnFailed, explain(err)
	case result.StopReason != "end_turn":
		t.end.Status, t.end.Error = bus.TurnFailed, "the agent stopped early: "+result.StopReason
	}
	// OpenCode names an error that befell the model's reply, by which time the prompt is stored.
	stored := c.keeps && (err == nil || harness.Parse[struct{ ErrorName string }](refusal(err).Data).ErrorName != "")
	if stored || err == nil && result.StopReason == "end_turn" {
		c.settle(in, bus.InputTaken)
	} else {
		c.settle(in, harness.InputDropped)
	}
	if t.count(result); t.end.Status == bus.TurnCompleted {
		c.compacted()
	}

	if t.followUp != "" && t.end.Status == bus.TurnCompleted {
		next := &input{text: t.followUp}
		t.inputs, t.prompted, t.followUp, t.speaking, t.underWay = append(t.inputs, next), next, "", false, false
		return next
	}
	c.withdrawRequests()
	for _, tool := range t.tools {
		c.endTool(tool, true)
	}
	c.turn, t.end.Text, t.end.Tokens = nil, t.text.String(), t.tokens()
	c.Output(bus.Output{Kind: bus.TurnEnded, End: &t.end})
	return nil
}

func (t *turn) count(result promptResult) {
	u := result.Usage
	usage := bus.Tokens{Input: u.InputTokens, Output: u.OutputTokens + u.ThoughtTokens}
	// Only the total shows whether the agent counts cached input apart.
	if u.TotalTokens > usage.Input+usage.Output {
		usage.Input += u.CachedReadTokens + u.CachedWriteTokens
	}
	t.usage = usage
	t.end.Tokens.Input += usage.Input
	t.end.Tokens.Output += usage.Output
}

// tokens takes the last step from the result, which may overtake the server's event.
func (t *turn) tokens() bus.Tokens {
	if len(t.steps) == 0 {
		return t.end.Tokens
	}
	t.steps[t.lastStep] = cmp.Or(t.steps[t.lastStep], t.usage)
	var sum bus.Tokens
	for _, step := range t.steps {
		sum.Input += step.Input
		sum.Output += step.Output
	}
	return sum
}

func (c *conn) settle(in *input, fate bus.OutputKind) {
	if in.settled {
		return
	}
	in.settled = true
	c.turn.open()
	if fate == bus.InputTaken && c.session.Transcript == "" {
		c.inputs = append(c.inputs, in.text)
	}
	c.Output(bus.Output{Kind: fate, Input: in.id, Text: in.text})
}

func (c *conn) updated(u update) {
	t := c.turn
	if t.compacts[u.MessageID] {
		if u.SessionUpdate == "agent_message_chunk" {
			t.summary.WriteString(u.text())
		}
		return
	}
	switch u.SessionUpdate {
	case "agent_message_chunk":
		c.heard()
		if !t.speaking || u.Meta.Reset || u.MessageID != t.message {
			t.text.Reset()
		}
		text := u.text()
		t.speaking, t.message = true, u.MessageID
		t.text.WriteString(text)
		c.Output(bus.Output{Kind: bus.TextDelta, Text: text})
	case "agent_thought_chunk":
		c.heard()
		text, title := u.text(), ""
		if c.isGemini {
			title, text = geminiThought(text)
		}
		if title != "" {
			c.Output(bus.Output{Kind: bus.ThinkingTitle, Thought: title, Text: title})
		}
		c.Output(bus.Output{Kind: bus.ThinkingDelta, Thought: cmp.Or(title, u.MessageID), Text: text})
	case "tool_call", "tool_call_update":
		c.heard()
		t.speaking = false
		c.toolChanged(u)
	}
}

// heard notes output from the model.
func (c *conn) heard() {
	t := c.turn
	if t.interrupted && !t.underWay { // a cancel is lost if it comes before the agent is under way
		c.cancel()
	}
	t.underWay = true
	c.settle(t.prompted, bus.InputTaken)
	c.compacted()
}

func (c *conn) toolChanged(u update) {
	call := c.turn.tools[u.ToolCallID]
	// An update that follows the end changes nothing, but a new call may use the id again.
	if call == nil || call.ended && u.SessionUpdate == "tool_call" {
		call = &tool{Tool: bus.Tool{ID: u.ToolCallID, Name: cmp.Or(u.Title, u.Kind, "tool")}}
		if c.isGemini {
			call.Name, call.Input = geminiCall(u, call.Name)
		}
		c.turn.tools[u.ToolCallID] = call
	}
	// OpenCode's first title is only the tool's name.
	if u.Title != "" && u.Title != call.Name {
		call.Title = u.Title
	}
	if u.RawInput != nil {
		call.Input = u.RawInput
	}
	if u.Status != "pending" { // until it runs, its content explains the call
		call.Output = cmp.Or(u.toolOutput(), call.Output)
	}
	switch u.Status {
	case "in_progress": // while it is pending, its input is incomplete
		c.startTool(call)
	case "completed", "failed":
		// Gemini and OpenCode call a command completed that an interrupt has killed.
		c.endTool(call, u.Status == "failed" || c.turn.interrupted)
	}
}

func (c *conn) startTool(call *tool) {
	if !call.started {
		call.started = true
		c.Output(bus.Output{Kind: bus.ToolStarted, Tool: &bus.Tool{ID: call.ID, Name: call.Name, Title: call.Title, Input: call.Input}})
	}
}

func (c *conn) endTool(call *tool, failed bool) {
	if call.ended {
		return
	}
	c.startTool(call)
	c.Output(bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{ID: call.ID, Name: call.Name, Output: call.Output, Failed: failed}})
	*call = tool{started: true, ended: true}
}
