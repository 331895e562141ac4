package acp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// conn is an ACP agent with one session.
type conn struct {
	*stdio.Pipe
	command
	peer       jsonrpc.Peer
	can        bus.Capabilities
	unattended bool

	mu       sync.Mutex
	session  bus.Session
	dialect  dialect
	turn     *turn // nil while idle
	requests map[string]*request
	// owed are the prompts that the agent took back after its model had begun to answer. They go along with the next.
	owed []stdio.Block
	// cost is the agent's latest total for the session, in the unit of bus.Turn.Cost. It is negative while unknown.
	cost int64
	// inputs are those of the conversation: what the load replayed, then what was taken.
	inputs []string
	// replaying is the latest update of the replay, so that the chunks of a message are joined.
	replaying update
}

func (c *conn) listen() {
	c.peer = jsonrpc.Peer{Version: jsonrpc.Version, Send: c.Send, Handle: c.handle}
	c.Run(c.argv[0], c.peer.Receive, c.peer.Close)
}

func (c *conn) handle(r jsonrpc.Request) {
	switch {
	case r.Method == "session/update":
		note := harness.Parse[struct {
			SessionID string
			Update    update
		}](r.Params)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.session.ID == "" {
			c.replayed(note.Update)
		} else if c.turn != nil && note.SessionID == c.session.ID {
			c.updated(note.Update)
		}
	case r.Method == "session/request_permission":
		c.mu.Lock()
		defer c.mu.Unlock()
		c.asked(r)
	case r.ID != nil:
		_ = jsonrpc.Refuse(&c.peer, r.ID, jsonrpc.MethodNotFound, "supercode does not offer "+r.Method)
	}
}

func (c *conn) replayed(u update) {
	if u.SessionUpdate == "user_message_chunk" {
		if c.replaying.SessionUpdate != u.SessionUpdate || c.replaying.MessageID != u.MessageID {
			c.inputs = append(c.inputs, "")
		}
		c.inputs[len(c.inputs)-1] += u.text()
	}
	c.replaying = u
}

func (c *conn) Session() bus.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

func (c *conn) Capabilities() bus.Capabilities { return c.can }

func (c *conn) Submit(_ context.Context, in harness.Input) (bus.Outcome, error) {
	if len(in.Images) > 0 && !c.can.Images {
		return "", errors.New(c.argv[0] + " takes no images; send the text alone")
	}
	blocks, err := stdio.Images(in)
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(in.Text) != "" {
		blocks = slices.Insert(blocks, 0, stdio.Block{Type: "text", Text: stdio.Literal(in.Text)})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.turn != nil:
		return "", errors.New(c.argv[0] + " cannot be steered; wait for its turn to end")
	case in.SteerOnly:
		return "", harness.ErrIdle
	}
	c.turn = &turn{tools: map[string]*tool{}}
	c.Output(bus.Output{Kind: bus.TurnBegan, Input: in.ID})
	c.prompt(&prompt{id: in.ID, text: in.Text, blocks: blocks})
	return bus.Started, nil
}

func (c *conn) Interrupt(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn != nil {
		c.turn.interrupted = true
		c.cancel()
		c.withdrawRequests()
	}
	return nil
}

func (c *conn) cancel() {
	_ = jsonrpc.Notify(&c.peer, "session/cancel", params{Session: c.session.ID})
}

func (c *conn) Recall(_ context.Context, offset int64, each func(string)) error {
	c.mu.Lock()
	transcript, inputs := c.session.Transcript, c.inputs
	c.mu.Unlock()
	if transcript != "" {
		return harness.Recall(Gemini{}, transcript, offset, each)
	}
	for _, text := range inputs {
		each(text)
	}
	return nil
}
