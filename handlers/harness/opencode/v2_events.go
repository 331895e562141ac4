package opencode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
)

type v2Event struct {
	Type string
	Data v2Data
}

type v2Data struct {
	ID, SessionID, InboxID, RequestID string
	Item                              struct {
		Type    string
		Payload struct {
			Text     string
			Metadata v2Work
		}
	}
	Model             modelRef
	Delta, Text, Name string
	Input             json.RawMessage
	Content           []struct{ Text string }
	Metadata          v2Work
	Error             failure
	At                float64
	usage

	Action          string
	Resources, Save []string
	Source          struct{ ID string }
	Form            struct {
		ID, SessionID string
		Fields        []struct {
			Key, Type, Title, Description string
			Options                       []struct{ Value string }
		}
	}
}

// v2Work is the metadata of a tool's result, or of a notice, about work in the background.
type v2Work struct{ Status, ShellID, SessionID, ChildID string }

func (w v2Work) work() *bus.Work {
	if w.ShellID != "" {
		return &bus.Work{ID: w.ShellID, Kind: bus.CommandWork}
	}
	if id := cmp.Or(w.ChildID, w.SessionID); id != "" {
		return &bus.Work{ID: id, Kind: bus.SubagentWork}
	}
	return nil
}

// v2Input is what we read of a tool's input.
type v2Input struct{ Command string }

func (v *v2) observe(ctx context.Context, line []byte) {
	e, c := harness.Parse[v2Event](line), v.conn
	switch kind := strings.TrimPrefix(e.Type, "session."); {
	case strings.HasPrefix(kind, "permission."), strings.HasPrefix(kind, "form."):
		v.requestChanged(ctx, e, line)
	case e.Data.SessionID != c.session.ID:
		if kind == "step.ended" {
			c.spend(e.Data.usage)
		}
	case kind == "execution.started":
		c.started(ctx)
	case kind == "inbox.enqueued":
		v.enqueued(e.Data)
	case kind == "inbox.cancelled":
		c.settle(harness.InputDropped, func(in *input) bool { return in.key == e.Data.InboxID })
		c.endIfSettled()
	case c.turn == nil:
	case strings.HasPrefix(kind, "tool."):
		v.toolChanged(kind, e.Data)
	default:
		v.turnChanged(ctx, kind, e.Data)
	}
}

func (v *v2) enqueued(d v2Data) {
	c, payload := v.conn, d.Item.Payload
	if c.find(d.InboxID) != nil || payload.Text == "" {
		return
	}
	in := &input{key: d.InboxID, text: payload.Text, work: payload.Metadata.work()}
	if in.work != nil {
		c.workEnded(in.work)
	}
	c.unread = append(c.unread, in)
}

func (v *v2) turnChanged(ctx context.Context, kind string, d v2Data) {
	switch c := v.conn; kind {
	case "inbox.delivered":
		c.settle(bus.InputTaken, func(in *input) bool { return in.key == d.InboxID })
	case "step.started":
		v.toolNames = map[string]string{}
		c.useModel(d.Model.Provider, d.Model.ID)
	case "text.delta":
		c.Output(bus.Output{Kind: bus.TextDelta, Text: d.Delta})
	case "text.ended":
		c.turn.end.Text = cmp.Or(d.Text, c.turn.end.Text)
	case "reasoning.delta":
		c.Output(bus.Output{Kind: bus.ThinkingDelta, Text: d.Delta})
	case "step.ended":
		c.stepEnded(d.usage)
	case "step.failed":
		c.endTools()
		c.spend(d.usage)
	case "retry.scheduled":
		c.Emit(harness.Event{Output: bus.Output{Kind: harness.ModelPaused}, Pause: d.Error.retry(d.At)})
	case "compaction.ended":
		c.spend(d.usage)
		c.compacted(d.Text)
	case "compaction.failed":
		c.turn.fail(d.Error.text(), d.Error.pause(time.Now()))
	case "execution.failed":
		c.turn.fail(d.Error.text(), d.Error.pause(time.Now()))
		c.stop(ctx)
	case "execution.interrupted":
		c.turn.end.Status = bus.TurnInterrupted
		c.stop(ctx)
	case "execution.succeeded":
		c.stop(ctx)
	}
}

func (v *v2) toolChanged(kind string, d v2Data) {
	tool := bus.Tool{ID: d.ID, Name: cmp.Or(v.toolNames[d.ID], "tool"), Input: d.Input}
	switch c := v.conn; kind {
	case "tool.input.started":
		if v.toolNames != nil {
			v.toolNames[d.ID] = d.Name
		}
	case "tool.called":
		c.toolStarted(tool)
	case "tool.success", "tool.failed":
		texts := []string{d.Error.Message}
		for _, content := range d.Content {
			texts = append(texts, content.Text)
		}
		call := c.toolStarted(tool)
		call.Output = strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
		call.Failed, call.ended = kind == "tool.failed", true
		if work := d.Metadata.work(); work != nil && d.Metadata.Status == "running" {
			c.workBegan(*work)
		}
	}
}

// command gives the whole shell command of a call of the step under way, or "".
func (v *v2) command(callID string) string {
	if v.conn.turn != nil {
		for _, call := range v.conn.turn.calls {
			if call.ID == callID {
				return harness.Parse[v2Input](call.Input).Command
			}
		}
	}
	return ""
}

func (v *v2) requestChanged(ctx context.Context, e v2Event, line []byte) {
	d := e.Data
	r := &request{Request: harness.Request{ID: d.ID, Detail: bytes.Clone(bytes.TrimSpace(line))}, session: d.SessionID}
	switch e.Type {
	case "permission.asked":
		r.action, r.resources, r.patterns = d.Action, d.Resources, d.Save
		v.conn.askedPermission(ctx, r, v.command(d.Source.ID))
	case "form.created":
		r.ID, r.session = d.Form.ID, d.Form.SessionID
		for _, field := range d.Form.Fields {
			q := question{key: field.Key, kind: field.Type, text: cmp.Or(field.Description, field.Title, field.Key)}
			for _, option := range field.Options {
				q.choices = append(q.choices, option.Value)
			}
			r.questions = append(r.questions, q)
		}
		v.conn.askedQuestions(r)
	default:
		v.conn.closeRequest(cmp.Or(d.RequestID, d.ID))
	}
}
