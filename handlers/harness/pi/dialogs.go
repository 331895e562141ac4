package pi

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// dialog is a question from one of the user's extensions. pi itself asks none.
type dialog struct {
	harness.Request
	options []string
}

func (c *conn) asked(e event, line []byte) {
	d := &dialog{Request: harness.Request{ID: e.ID, Kind: bus.Question, Summary: e.Title, Detail: bytes.Clone(line)}, options: e.Options}
	switch e.Method {
	case "confirm":
		if e.Title == steerPoint {
			c.toolFinished(e.ID)
			return
		}
		d.Kind, d.Summary = bus.Permission, strings.TrimSpace(e.Title+"\n"+harness.Parse[string](e.Message))
	case "select":
		d.Summary += " (" + strings.Join(e.Options, ", ") + ")"
	case "input", "editor":
	default: // a notice, which takes no answer
		c.untrusted = c.untrusted || harness.Parse[string](e.Message) == untrustedNotice
		return
	}
	c.dialogs[e.ID] = d
	c.Request(bus.RequestRaised, &d.Request)
	if c.interrupted {
		c.withdrawDialogs()
	}
}

func (c *conn) withdrawDialogs() {
	for id, d := range c.dialogs {
		c.send(command{Type: "extension_ui_response", ID: id, Cancelled: true})
		c.Request(bus.RequestClosed, &d.Request)
	}
	clear(c.dialogs)
}

func (c *conn) Respond(_ context.Context, id string, decision bus.Decision, text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	d := c.dialogs[id]
	if d == nil {
		return fmt.Errorf("pi no longer waits for request %s", id)
	}
	answer := command{Type: "extension_ui_response", ID: id}
	switch {
	case decision == bus.Deny:
		answer.Cancelled = true
		if text != "" && c.turn != nil {
			c.held = append(c.held, input{text: stdio.Denial(text)})
		}
	case d.Kind == bus.Permission:
		answer.Confirmed = true
	case len(d.options) > 0:
		i := slices.IndexFunc(d.options, func(option string) bool { return strings.EqualFold(option, strings.TrimSpace(text)) })
		if i < 0 {
			return fmt.Errorf("answer with one of: %s", strings.Join(d.options, ", "))
		}
		answer.Value = &d.options[i]
	default:
		answer.Value = &text
	}
	delete(c.dialogs, id)
	c.send(answer)
	return nil
}
