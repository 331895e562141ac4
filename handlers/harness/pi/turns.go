package pi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

const blockedReason = "one of pi's extensions kept it from the model"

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
		c.working = true
		if c.turn == nil {
			c.begin("") // an extension did
		}
		if c.interrupted { // the first abort came too soon
			c.abort()
		}
	case "auto_retry_start":
		c.working = true
		if c.turn != nil {
			retry := stdio.RetryOf(0, e.ErrorMessage, time.Now().Add(time.Duration(e.DelayMs)*time.Millisecond))
			c.Emit(harness.Event{Output: bus.Output{Kind: harness.ModelPaused}, Pause: retry})
		}
	case "compaction_start":
		c.working = true
	case "agent_end", "agent_settled":
		c.askIfIdle()
	case "auto_retry_end":
		if !e.Success {
			c.askIfIdle()
		}
	case "compaction_end":
		c.compacted(e)
	default:
		if c.turn != nil && e.ParentToolCallID == "" {
			c.step(e)
		}
	}
}

func (c *conn) compacted(e event) {
	if e.Result.Summary != "" {
		c.Output(bus.Output{Kind: bus.Compacted, Text: e.Result.Summary})
		if c.turn != nil {
			e.Result.Usage.addTo(c.turn)
			c.turn.Context.Used = e.Result.EstimatedTokensAfter
		}
	}
	if !e.WillRetry {
		c.askIfIdle()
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
			if m.answered() {
				c.replied(m)
			}
		case m.Role == "toolResult":
			m.Usage.addTo(c.turn) // that of a model which the tool called
		case m.Role == "user" && len(c.sent) > 0: // not by its text, which an extension may rewrite
			c.settle(&c.sent, bus.InputTaken)
		case m.Role == "user", m.Role == "custom":
			c.Output(bus.Output{Kind: bus.InputTaken, Text: m.Content.text()})
		}
	case "tool_execution_end":
		c.Output(bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{ID: e.ToolCallID, Name: e.ToolName, Output: e.Result.Content.text(), Failed: e.IsError}})
	}
}

// replied reports all of a reply's calls before any has run, lest one be taken for proof that the model has read another's result.
func (c *conn) replied(m message) {
	c.Output(bus.Output{Kind: harness.ModelHeard})
	for _, out := range m.Content.outputs() {
		if out.Kind == bus.ToolStarted {
			c.Output(out)
		}
	}
}

// askIfIdle asks whether the turn is over. A retry, a compaction or an extension may carry it on.
func (c *conn) askIfIdle() {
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
	case "prompt", "compact":
		c.prompting = false
		if c.turn != nil {
			c.commanded(e)
		}
		if c.waitingTool != "" {
			c.proceed(c.waitingTool)
			c.waitingTool = ""
		}
		c.send(command{Type: "get_state"}) // it may have started nothing
	}
}

// commanded takes pi's answer to a prompt or a compaction.
func (c *conn) commanded(e event) {
	switch {
	case !e.Success:
		fail(c.turn, e.Error)
		c.settle(&c.sent, harness.InputDropped)
	case e.Command == "compact":
		c.turn.Status = bus.TurnCompleted
	case e.Data.Disposition != "handled":
	case len(c.sent) == 1:
		c.Emit(harness.Event{Output: bus.Output{Kind: harness.InputBlocked, Input: c.sent[0].id, Text: c.sent[0].text}, Reason: blockedReason})
		c.sent = nil
	default: // the extension may object to only one of them
		for i := range c.sent {
			c.sent[i].alone = true
		}
		c.sent, c.held = nil, append(c.sent, c.held...)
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
		c.window = now.Model.ContextWindow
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
	count := len(c.held)
	if c.held[0].alone {
		count = 1
	}
	c.sent, c.held, c.prompting = c.held[:count:count], c.held[count:], true
	for _, in := range c.sent {
		texts, images = append(texts, in.text), slices.Concat(images, in.images)
	}
	c.send(command{Type: "prompt", Message: new(stdio.Literal(strings.Join(texts, "\n\n"))), Images: images, Behavior: "steer"})
}

// toolFinished steers, while the extension keeps pi from going on.
func (c *conn) toolFinished(id string) {
	if len(c.held) == 0 || len(c.sent) > 0 || c.prompting || c.interrupted {
		c.proceed(id)
		return
	}
	c.waitingTool = id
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
		turn.Status, turn.Error, turn.Pause = bus.TurnInterrupted, "", nil
		c.settle(&c.held, harness.InputDropped)
	} else if turn.Status == "" {
		turn.Status, turn.Error = bus.TurnFailed, "pi did not call its model; one of its extensions may have kept the input"
	}
	if turn.Context.Used > 0 {
		turn.Context.Size = c.window
	}
	c.turn, c.interrupted = nil, false
	c.Output(bus.Output{Kind: bus.TurnEnded, End: turn})
	if len(c.held) > 0 {
		c.begin(c.held[0].id)
		c.prompt()
	}
}
