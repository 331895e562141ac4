package acp

import (
	"cmp"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

type tool struct {
	bus.Tool
	started, ended bool
}

func (c *conn) updated(u update) {
	t := c.turn
	if t.interrupted && !t.prompt.underWay { // a cancel is lost if it comes before the agent is under way
		c.cancel()
	}
	t.prompt.underWay = true
	if pause, isNote := c.dialect.note(u, t.prompt); isNote {
		t.speaking = false
		if pause != nil {
			c.Emit(harness.Event{Output: bus.Output{Kind: harness.ModelPaused}, Pause: pause})
		}
		return
	}
	if !strings.HasPrefix(u.SessionUpdate, "tool_call") {
		c.reportResults()
	}
	switch u.SessionUpdate {
	case "agent_message_chunk":
		c.take()
		if !t.speaking || u.Meta.Reset || u.MessageID != t.message {
			t.text.Reset()
		}
		text := u.text()
		t.speaking, t.message = true, u.MessageID
		t.text.WriteString(text)
		c.Output(bus.Output{Kind: bus.TextDelta, Text: text})
	case "agent_thought_chunk":
		title, text := c.dialect.thought(u.text()) // it takes no prompt: Gemini takes one back after a reply that is only thought
		if title != "" {
			c.Output(bus.Output{Kind: bus.ThinkingTitle, Thought: title, Text: title})
		}
		c.Output(bus.Output{Kind: bus.ThinkingDelta, Thought: cmp.Or(title, u.MessageID), Text: text})
	case "tool_call", "tool_call_update":
		c.take()
		t.speaking = false
		c.toolChanged(u)
	case "usage_update":
		c.used(u)
	}
}

// used takes the agent's word on its context and its cost, which is a total.
func (c *conn) used(u update) {
	c.turn.end.Context = bus.Context{Used: u.Used, Size: u.Size}
	if u.Cost.Currency != "USD" {
		return
	}
	total := stdio.Micros(u.Cost.Amount)
	if c.cost >= 0 {
		c.turn.end.Cost += max(0, total-c.cost)
	}
	c.cost = total
}

func (c *conn) toolChanged(u update) {
	call := c.turn.tools[u.ToolCallID]
	// An update that follows the end changes nothing, but a new call may use the id again.
	if call == nil || call.ended && u.SessionUpdate == "tool_call" {
		call = &tool{Tool: bus.Tool{ID: u.ToolCallID}}
		call.Name, call.Input = c.dialect.call(u, cmp.Or(u.Title, u.Kind, "tool"))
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
	c.turn.results = append(c.turn.results, bus.Tool{ID: call.ID, Name: call.Name, Output: call.Output, Failed: failed})
	*call = tool{started: true, ended: true}
	if !c.dialect.storesResults() {
		c.reportResults()
	}
}

func (c *conn) reportResults() {
	if len(c.turn.results) == 0 {
		return
	}
	stored := c.dialect.results()
	for _, result := range c.turn.results {
		result.Output = cmp.Or(stored[result.ID], result.Output)
		c.Output(bus.Output{Kind: bus.ToolEnded, Tool: &result})
	}
	c.turn.results = nil
}
