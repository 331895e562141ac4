package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// request is a session/request_permission that waits for the owner.
type request struct {
	harness.Request
	permissionParams
	call json.RawMessage // the JSON-RPC id
}

// option gives the id of the narrowest option of a kind, or "". Gemini lists a whole server before one of its tools.
func (r *request) option(kind string) string {
	for _, option := range slices.Backward(r.Options) {
		if option.Kind == kind && !strings.Contains(option.OptionID, "save") { // that one outlasts the session
			return option.OptionID
		}
	}
	return ""
}

// ours reports whether the call is of one of supercode's own MCP tools. The
// title of a shell command is the model's to choose, so the kind must fit too.
func (r *request) ours() bool {
	call := r.ToolCall
	if call.Meta.Gemini.MCP.Server == serverName {
		return true
	}
	return call.Kind == "other" && slices.ContainsFunc(harness.ToolNames(), func(tool string) bool {
		return call.Title == serverName+"_"+tool || call.Title == "mcp__"+serverName+"__"+tool
	})
}

func (c *conn) asked(call jsonrpc.Request) {
	r := &request{permissionParams: harness.Parse[permissionParams](call.Params), call: call.ID}
	if c.turn != nil {
		c.take()
	}
	if c.turn == nil || c.turn.interrupted {
		c.answer(r, "")
		return
	}
	if allow := r.option("allow_once"); allow != "" && (c.unattended || r.ours()) {
		c.allow(r, allow)
		return
	}
	r.Request = harness.Request{
		ID: string(call.ID), Kind: bus.Permission, Detail: call.Params,
		Summary: cmp.Or(r.ToolCall.Title, string(r.ToolCall.RawInput), "a tool call"),
	}
	c.requests[r.ID] = r
	c.Request(bus.RequestRaised, &r.Request)
}

// allow also starts the tool, of which Gemini says no more until it has finished.
func (c *conn) allow(r *request, option string) {
	if call := c.turn.tools[r.ToolCall.ToolCallID]; call != nil {
		c.startTool(call)
	}
	c.answer(r, option)
}

// answer selects an option, or with none cancels the request.
func (c *conn) answer(r *request, option string) {
	result := permissionResult{outcome{"selected", option}}
	if option == "" {
		result.Outcome.Outcome = "cancelled"
	}
	delete(c.requests, r.ID)
	_ = jsonrpc.Reply(&c.peer, r.call, result)
}

func (c *conn) withdrawRequests() {
	for _, r := range c.requests {
		c.answer(r, "")
		c.Request(bus.RequestClosed, &r.Request)
	}
}

func (c *conn) Respond(_ context.Context, id string, decision bus.Decision, text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.requests[id]
	if r == nil {
		return fmt.Errorf("%s no longer waits for request %s", c.argv[0], id)
	}
	if decision == bus.Deny {
		// The answer has no room for a reason.
		if text != "" {
			c.turn.followUp = strings.TrimSpace(c.turn.followUp + "\n" + stdio.Denial(text))
		}
		c.answer(r, r.option("reject_once"))
		return nil
	}
	option := r.option("allow_once")
	if decision == bus.AllowForSession {
		option = cmp.Or(r.option("allow_always"), option)
	}
	if option == "" {
		return fmt.Errorf("%s does not offer to %s this request; deny it, or approve it for the session", c.argv[0], decision)
	}
	c.allow(r, option)
	return nil
}
