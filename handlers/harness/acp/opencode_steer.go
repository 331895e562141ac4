package acp

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// A second ACP prompt would steer OpenCode too, but one that meets the end of a
// turn may never return. So a steer is a message that is stored over HTTP and
// starts nothing: the running turn reads it, or it is deleted again.

// takeBackLimit bounds the calls that a turn's end waits for.
const takeBackLimit = time.Minute

type messageParams struct {
	NoReply bool          `json:"noReply"`
	Parts   []messagePart `json:"parts"`
}

type messagePart struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Mime string `json:"mime,omitempty"`
	URL  string `json:"url,omitempty"`
}

type storedMessage struct{ Info struct{ ID, ParentID string } }

func (c *conn) messages() string { return "/session/" + c.Session().ID + "/message" }

// awaitOpening keeps a steer, which goes over HTTP, from overtaking the prompt that opens its turn.
func (c *conn) awaitOpening(ctx context.Context) error {
	c.mu.Lock()
	t := c.turn
	c.mu.Unlock()
	if t == nil || !c.can.Steer {
		return nil
	}
	select {
	case <-t.opened:
	case <-c.Ended:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// steer stores an admitted input. The caller holds c.steering.
func (c *conn) steer(ctx context.Context, in *input, blocks []stdio.Block) error {
	message := messageParams{NoReply: true}
	for _, block := range blocks {
		part := messagePart{Type: "text", Text: block.Text}
		if block.Type == "image" {
			part = messagePart{Type: "file", Mime: block.MimeType, URL: harness.DataURL(block.MimeType, block.Data)}
		}
		message.Parts = append(message.Parts, part)
	}
	stored, err := call[storedMessage](ctx, c, http.MethodPost, c.messages(), &message)
	if err != nil {
		// It may have been stored all the same. The next start looks.
		c.Abort()
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	in.message = stored.Info.ID
	return nil
}

// takeBack settles the steers of a turn that is over. The caller holds c.steering.
func (c *conn) takeBack() {
	c.mu.Lock()
	waiting := slices.DeleteFunc(slices.Clone(c.turn.inputs), func(in *input) bool { return !in.steer || in.settled })
	c.mu.Unlock()
	if len(waiting) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), takeBackLimit)
	defer cancel()
	// Only those steers can come after the last step, which names the last message that was read.
	last, err := call[[]storedMessage](ctx, c, http.MethodGet, fmt.Sprint(c.messages(), "?limit=", len(waiting)+1), nil)
	for _, in := range waiting {
		fate := bus.InputTaken
		if err == nil && !slices.ContainsFunc(last, func(m storedMessage) bool { return in.message <= m.Info.ParentID }) {
			fate = harness.InputDropped
			_, err = call[bool](ctx, c, http.MethodDelete, c.messages()+"/"+in.message, nil)
		}
		if err != nil {
			c.Abort()
			return
		}
		c.mu.Lock()
		if fate == bus.InputTaken {
			c.settle(c.turn.inputs[0], fate)
		}
		c.settle(in, fate)
		c.mu.Unlock()
	}
}
