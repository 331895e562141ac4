package acp

import (
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// turn lasts while a session/prompt is outstanding.
type turn struct {
	end         bus.Turn
	interrupted bool
	prompt      *prompt
	// followUp is a prompt that is owed before the turn may end.
	followUp string

	// text is the latest message, and speaking is true until something else follows it.
	text     strings.Builder
	message  string // its id, if the agent gives one
	speaking bool
	tools    map[string]*tool
	results  []bus.Tool // those that are yet to be reported
}

// prompt is an input, and what has come of it.
type prompt struct {
	id, text string
	blocks   []stdio.Block
	// underWay is set by any update, taken by the model's text or tool call, and retried if the agent began a reply again.
	underWay, taken, retried bool
	stopReason               string
}

// prompt sends an input. Its result is handled beside the reader, as the peer may give it at once.
func (c *conn) prompt(p *prompt) {
	c.turn.prompt, c.turn.speaking = p, false
	jsonrpc.Go(&c.peer, "session/prompt", params{Session: c.session.ID, Prompt: slices.Concat(c.owed, p.blocks)}, func(result promptResult, err error) {
		c.Go(func() { c.returned(result, err) })
	})
}

// returned takes a prompt's result.
func (c *conn) returned(result promptResult, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.turn
	t.prompt.stopReason, t.end.Status = result.StopReason, bus.TurnCompleted
	switch {
	case t.interrupted || result.StopReason == "cancelled":
		t.end.Status = bus.TurnInterrupted
	case err != nil:
		t.fail(explain(err))
		t.end.Pause = pauseOf(refusal(err), t.end.Error, c.argv[0])
	case result.StopReason != "end_turn":
		t.fail("the agent stopped early: " + result.StopReason)
	}
	switch p := t.prompt; {
	case c.dialect.kept(t, err):
		c.take()
		c.owed = nil
	case !p.taken:
		c.Output(bus.Output{Kind: harness.InputDropped, Input: p.id, Text: p.text})
	case t.end.Status == bus.TurnFailed:
		c.owed = append(c.owed, p.blocks...)
	}
	c.reportResults()
	if t.end.Status == bus.TurnCompleted {
		c.Output(bus.Output{Kind: harness.ModelHeard})
	}
	t.count(result)

	if text := t.followUp; text != "" && t.end.Status == bus.TurnCompleted {
		t.followUp = ""
		c.prompt(&prompt{text: text, blocks: []stdio.Block{{Type: "text", Text: text}}})
		return
	}
	c.withdrawRequests()
	for _, tool := range t.tools {
		c.endTool(tool, true)
	}
	c.reportResults()
	c.turn, t.end.Text = nil, t.text.String()
	c.Output(bus.Output{Kind: bus.TurnEnded, End: &t.end})
}

func (t *turn) fail(reason string) { t.end.Status, t.end.Error = bus.TurnFailed, reason }

func (t *turn) count(result promptResult) {
	u := result.Usage
	usage := bus.Tokens{Input: u.InputTokens, Output: u.OutputTokens + u.ThoughtTokens}
	// Only the total shows whether the agent counts cached input apart.
	if u.TotalTokens > usage.Input+usage.Output {
		usage.Input += u.CachedReadTokens + u.CachedWriteTokens
	}
	t.end.Tokens.Input += usage.Input
	t.end.Tokens.Output += usage.Output
}

// take reports that the prompt is in the conversation.
func (c *conn) take() {
	p := c.turn.prompt
	if p.taken {
		return
	}
	p.taken = true
	if c.session.Transcript == "" {
		c.inputs = append(c.inputs, p.text)
	}
	c.Emit(harness.Event{Output: bus.Output{Kind: bus.InputTaken, Input: p.id, Text: p.text}, Continues: p.id == ""})
}
