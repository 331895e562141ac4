package acp

import (
	"cmp"

	"supercode/bus"
)

type tool struct {
	bus.Tool
	started, ended bool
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
