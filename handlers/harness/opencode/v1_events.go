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

type v1Event struct {
	Type       string
	Properties struct {
		ID, SessionID, RequestID string
		Info                     v1Message
		Part                     v1Part
		PartID, Delta            string
		Error                    failure
		Status                   struct {
			Type, Message string
			Next          float64
		}

		Permission       string
		Patterns, Always []string
		Metadata         struct{ Command string }
		Questions        []struct {
			Question string
			Options  []struct{ Label string }
		}
	}
}

type v1Message struct {
	ID, Role, ParentID  string
	ProviderID, ModelID string
	Summary             bool // of an assistant's message: it is a compaction's
	Time                struct{ Completed float64 }
	Error               *failure
}

type v1Part struct {
	ID, MessageID, Type, Text string
	Synthetic                 bool
	Tool, CallID              string
	State                     struct {
		Status, Title, Output, Error string
		Input                        json.RawMessage
		Metadata                     struct {
			Background bool
			SessionID  string
		}
	}
	usage
}

// v1Step is the assistant's message that is being written. Its id is empty between steps.
type v1Step struct {
	id        string
	isSummary bool
	summary   string
	// deltas gives the kind of each part's deltas.
	deltas map[string]bus.OutputKind
}

func (v *v1) observe(ctx context.Context, line []byte) {
	e, c := harness.Parse[v1Event](line), v.conn
	switch p := e.Properties; {
	case strings.HasPrefix(e.Type, "permission."), strings.HasPrefix(e.Type, "question."):
		v.requestChanged(ctx, e, line)
	case p.SessionID != c.session.ID:
		if p.Part.Type == "step-finish" {
			c.spend(p.Part.usage)
		}
	case e.Type == "session.status":
		v.statusChanged(ctx, e)
	case e.Type == "message.updated" && p.Info.Role == "user":
		v.lastUser = max(v.lastUser, p.Info.ID)
	case e.Type == "message.part.updated" && p.Part.MessageID != v.step.id:
		v.userPart(ctx, p.Part)
	case e.Type == "session.error":
		v.failed(ctx, p.Error)
	case c.turn == nil:
	case e.Type == "message.updated":
		v.stepChanged(p.Info)
	case e.Type == "message.part.updated":
		v.stepPart(p.Part)
	case e.Type == "message.part.delta" && v.step.deltas[p.PartID] != "":
		c.Output(bus.Output{Kind: v.step.deltas[p.PartID], Text: p.Delta})
	}
}

func (v *v1) failed(ctx context.Context, f failure) {
	t := v.conn.turn
	if v.runError != "" && strings.Contains(f.text(), v.runError) && (t == nil || t.phase != running) {
		v.runError = ""
		return
	}
	if t == nil {
		return
	}
	t.fail(f.text(), f.pause(time.Now()))
	if t.phase == requested && v.opening != "" { // it could not store the prompt, and will not run
		v.conn.stop(ctx)
	} else if v.step.id == "" {
		v.runError = f.text()
	}
}

func (v *v1) statusChanged(ctx context.Context, e v1Event) {
	switch c, status := v.conn, e.Properties.Status; status.Type {
	case "busy":
		c.started(ctx)
	case "retry":
		c.started(ctx)
		c.Emit(harness.Event{Output: bus.Output{Kind: harness.ModelPaused}, Pause: failure{Message: status.Message}.retry(status.Next)})
	case "idle":
		// After an error it says so twice, the first time before the step is complete.
		if c.turn != nil && c.turn.phase == running && v.step.id == "" && v.opening == "" {
			c.stop(ctx)
		}
	}
}

func (v *v1) userPart(ctx context.Context, part v1Part) {
	c := v.conn
	switch {
	case v.opening != "" && part.ID == v.opening:
		v.opened(ctx, part.MessageID)
	case slices.Contains(v.deleted, part.MessageID):
	case part.MessageID == v.lastUser && part.Type == "text" && c.find(part.MessageID) == nil && part.MessageID > v.lastRead:
		in := &input{key: part.MessageID, text: part.Text, work: v1Notice(part)}
		if in.work != nil {
			c.workEnded(in.work)
		}
		c.unread = append(c.unread, in)
	}
}

// v1Notice gives the background subagent whose end a part announces, or nil.
func v1Notice(part v1Part) *bus.Work {
	rest, isTask := strings.CutPrefix(part.Text, `<task id="`)
	if !isTask || !part.Synthetic {
		return nil
	}
	id, _, _ := strings.Cut(rest, `"`)
	return &bus.Work{ID: cmp.Or(id, part.MessageID), Kind: bus.SubagentWork}
}

func (v *v1) stepChanged(m v1Message) {
	c := v.conn
	switch {
	case m.ID > v.lastStep: // its first event may already show it complete, as the server encodes events late
		v.lastStep = m.ID
		v.step = v1Step{id: m.ID, isSummary: m.Summary, deltas: map[string]bus.OutputKind{}}
		// A step reads the message that it answers and all before it. Ids rise with time.
		v.lastRead = m.ParentID
		v.deleted = slices.DeleteFunc(v.deleted, func(key string) bool { return key <= m.ParentID })
		c.settle(bus.InputTaken, func(in *input) bool { return in.key != "" && in.key <= m.ParentID })
		if !m.Summary {
			c.useModel(m.ProviderID, m.ModelID)
		}
	case m.Time.Completed != 0 && m.ID == v.step.id:
		if m.Error != nil {
			c.turn.fail(m.Error.text(), m.Error.pause(time.Now()))
		} else if v.step.summary != "" {
			c.compacted(v.step.summary)
		}
		c.endTools()
		v.step = v1Step{}
	}
}

func (v *v1) stepPart(part v1Part) {
	switch c := v.conn; {
	case v.step.isSummary:
		v.step.summary = cmp.Or(part.Text, v.step.summary)
		c.spend(part.usage)
	case part.Type == "text":
		v.step.deltas[part.ID] = bus.TextDelta
		c.turn.end.Text = cmp.Or(part.Text, c.turn.end.Text)
	case part.Type == "reasoning":
		v.step.deltas[part.ID] = bus.ThinkingDelta
	case part.Type == "step-finish":
		c.stepEnded(part.usage)
	case part.Type == "tool" && part.State.Status != "pending": // until then its input is incomplete
		state := part.State
		call := c.toolStarted(bus.Tool{ID: part.CallID, Name: part.Tool, Title: state.Title, Input: state.Input})
		call.Output, call.Failed, call.ended = state.Output+state.Error, state.Status == "error", state.Status != "running"
		if state.Status == "completed" && state.Metadata.Background && state.Metadata.SessionID != "" {
			c.workBegan(bus.Work{ID: state.Metadata.SessionID, Kind: bus.SubagentWork})
		}
	}
}

func (v *v1) requestChanged(ctx context.Context, e v1Event, line []byte) {
	p := e.Properties
	r := &request{Request: harness.Request{ID: p.ID, Detail: bytes.Clone(bytes.TrimSpace(line))}, session: p.SessionID}
	switch e.Type {
	case "permission.asked":
		r.action, r.resources, r.patterns = p.Permission, p.Patterns, p.Always
		v.conn.askedPermission(ctx, r, p.Metadata.Command)
	case "question.asked":
		for _, asked := range p.Questions {
			q := question{text: asked.Question}
			for _, option := range asked.Options {
				q.choices = append(q.choices, option.Label)
			}
			r.questions = append(r.questions, q)
		}
		v.conn.askedQuestions(r)
	default:
		v.conn.closeRequest(p.RequestID)
	}
}
