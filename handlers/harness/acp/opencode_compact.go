package acp

import (
	"context"
	"net/http"
	"time"

	"supercode/bus"
)

// Over ACP, the summary with which OpenCode compacts a conversation looks like
// anything else that the assistant says. Only its server tells them apart.

// classifyLimit bounds a call that the agent's output waits for.
const classifyLimit = 10 * time.Second

// classify asks what kind of message an update is of, if that has overtaken the server's event.
func (c *conn) classify(u update) {
	c.mu.Lock()
	t, known := c.turn, false
	if t != nil {
		_, known = t.compacts[u.MessageID]
	}
	c.mu.Unlock()
	if t == nil || known || c.port == "" || u.MessageID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), classifyLimit)
	defer cancel()
	// Without an answer it counts as the assistant's, so nothing is hidden.
	message, _ := call[struct{ Info struct{ Summary bool } }](ctx, c, http.MethodGet, c.messages()+"/"+u.MessageID, nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	t.compacts[u.MessageID] = message.Info.Summary
}

// compacted reports the summary that has been gathered, if any.
func (c *conn) compacted() {
	if summary := &c.turn.summary; summary.Len() > 0 {
		c.Output(bus.Output{Kind: bus.Compacted, Text: summary.String()})
		summary.Reset()
	}
}
