package pi

import (
	"cmp"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

func (c *conn) receive(line []byte) {
	e := harness.Parse[event](line)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e.Type {
	case "response":
		c.responded(e)
	case "extension_ui_request":
		c.asked(e, line)
	case "agent_start":
		if c.working = true; c.turn == nil {
			c.begin("") // an extension did
		}
		if c.interrupted { // the first abort came too soon
			c.send(command{Type: "abort"})
		}
	case "auto_retry_start", "compaction_start":
		c.working = true
	case "agent_end":
		c.rest()
	case "auto_retry_end":
		if !e.Success {
			c.rest()
		}
	case "compaction_end":
		if e.Result.Summary != "" {
			c.Output(bus.Output{Kind: bus.Compacted, Text: e.Result.Summary})
		}
		if !e.WillRetry {
			c.rest()
		}
	default:
		if c.turn != nil {
			c.step(e)
		}
	}
}

func (c *conn) step(e event) {
	switch e.Type {
	case "message_update":
		switch e.Update.Type {
		case "text_delta":
			c.Output(bus.Output{Kind: bus.TextDelta, Text: e.Update.Delta})
		case "thinking_delta":
			c.Output(bus.Output{Kind: bus.ThinkingDelta, Text: e.Update.Delta})
		}
	case "message_end":
		switch m := harness.Parse[message](e.Message); {
		case m.Role == "assistant":
			m.addTo(c.turn)
		case m.Role == "user" && len(c.sent) > 0: // not by its text, which an extension may rewrite
			c.settle(&c.sent, bus.InputTaken)
		case m.Role == "user":
			c.Output(bus.Output{Kind: bus.InputTaken, Text: m.Content.text()})
		}
	case "tool_execution_start":
		c.Output(bus.Output{Kind: bus.ToolStarted, Tool: &bus.Tool{ID: e.ToolCallID, Name: e.ToolName, Input: e.Args}})
	case "tool_execution_end":
		c.Output(bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{ID: e.ToolCallID, Name: e.ToolName, Output: e.Result.Content.text(), Failed: e.IsError}})
	}
}

// rest asks whether the turn is over. pi announces a retry or a compaction only
// after agent_end, but before it answers another command.
func (c *conn) rest() {
	c.working = false
	c.send(command{Type: "get_state"})
}

func (c *conn) responded(e event) {
	switch e.Command {
	case "get_state":
		c.observe(e.Data)
		if c.turn != nil && !c.working && !c.prompting && !e.Data.IsStreaming {
			c.end()
		}
	case "prompt":
		c.prompting = false
		if !e.Success && c.turn != nil {
			c.turn.Status, c.turn.Error = bus.TurnFailed, e.Error
			c.settle(&c.sent, harness.InputDropped)
		}
		if c.paused != "" {
			c.proceed(c.paused)
			c.paused = ""
		}
		c.send(command{Type: "get_state"}) // it may have started nothing
	}
}

func (c *conn) observe(now state) {
	if now.SessionID == "" {
		return // pi could not say
	}
	was := c.session
	c.session.ID, c.session.Transcript = now.SessionID, now.SessionFile
	if cmp.Or(now.Model.ID, "unknown") != "unknown" {
		c.session.Model = now.Model.Provider + "/" + now.Model.ID
		c.sees = slices.Contains(now.Model.Input, "image")
	}
	switch {
	case was.ID == "":
		close(c.ready)
	case was.ID != now.SessionID || was.Model != c.session.Model:
		c.Output(bus.Output{Kind: harness.SessionChanged})
	}
}

func (c *conn) begin(input string) {
	c.turn = &bus.Turn{}
	c.Output(bus.Output{Kind: bus.TurnBegan, Input: input})
}

// prompt gives pi all the held inputs as one message, since it takes one message for each call of the model.
func (c *conn) prompt() {
	var texts []string
	var images []stdio.Block
	for _, in := range c.held {
		texts, images = append(texts, in.text), slices.Concat(images, in.images)
	}
	c.sent, c.held, c.prompting = c.held, nil, true
	c.send(command{Type: "prompt", Message: new(stdio.Literal(strings.Join(texts, "\n\n"))), Images: images, Behavior: "steer"})
}

// toolFinished steers, while the extension keeps pi from going on.
func (c *conn) toolFinished(id string) {
	if len(c.held) == 0 || len(c.sent) > 0 || c.prompting || c.interrupted {
		c.proceed(id)
		return
	}
	c.paused = id
	c.prompt()
}

func (c *conn) proceed(id string) { c.send(command{Type: "extension_ui_response", ID: id}) }

func (c *conn) settle(inputs *[]input, fate bus.OutputKind) {
	for _, in := range *inputs {
		c.Output(bus.Output{Kind: fate, Input: in.id, Text: in.text})
	}
	*inputs = nil
}

// end ends the turn. Inputs that came too late for it get the next one.
func (c *conn) end() {
	turn := c.turn
	c.withdrawDialogs()
	c.settle(&c.sent, harness.InputDropped)
	if c.interrupted {
		turn.Status, turn.Error = bus.TurnInterrupted, ""
		c.settle(&c.held, harness.InputDropped)
	} else if turn.Status == "" {
		turn.Status, turn.Error = bus.TurnFailed, "pi did not call its model; one of its extensions may have kept the input"
	}
	c.turn, c.interrupted = nil, false
	c.Output(bus.Output{Kind: bus.TurnEnded, End: turn})
	if len(c.held) > 0 {
		c.begin(c.held[0].id)
		c.prompt()
	}
}
