package remote

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness"
)

// translate turns an event of the protocol into those of a harness.
func (c *Conn) translate(event protocol.Event) {
	p := event.Payload
	out := bus.Output{Seq: event.Sequence, Kind: bus.OutputKind(event.Kind), Turn: p.TurnID, Text: value(p.Text)}
	switch event.Kind {
	case protocol.TurnOpening, protocol.TurnStarted:
		c.beginTurn(p.TurnID)
	case protocol.UserMessage:
		out.Kind, out.Input, out.Mail, out.ByHarness = bus.InputTaken, c.claim(p.InputID), p.Mail, p.ByHarness
		c.beginTurn(p.TurnID)
		c.emit(out)
	case protocol.InputRefused:
		if id := c.claim(p.InputID); id != "" {
			c.emit(bus.Output{Kind: harness.InputDropped, Input: id, Text: p.Message})
		}
	case protocol.TextDelta, protocol.Kind(bus.ThinkingDelta), protocol.Kind(bus.ThinkingTitle), protocol.Kind(bus.Compacted):
		c.emit(out)
	case protocol.ToolCallStarted:
		out.Kind, out.Tool = bus.ToolStarted, &bus.Tool{ID: p.ID, Name: value(p.Name), Input: json.RawMessage(p.Arguments)}
		c.emit(out)
	case protocol.ToolCallCompleted:
		out.Kind, out.Tool = bus.ToolEnded, &bus.Tool{ID: p.ID, Name: value(p.Name), Output: value(p.Output), Failed: value(p.IsError)}
		c.emit(out)
	case protocol.RequestRaised:
		if p.Request != nil {
			c.raise(*p.Request)
		}
	case protocol.RequestClosed:
		c.closeRequest(p.RequestID)
	case protocol.TurnSucceeded:
		c.endTurn(bus.Turn{ID: p.TurnID, Status: bus.TurnCompleted, Text: p.Reply})
	case protocol.TurnFailed:
		c.endTurn(bus.Turn{ID: p.TurnID, Status: bus.TurnFailed, Text: p.Reply, Error: p.Message})
	case protocol.TurnInterrupted:
		c.endTurn(bus.Turn{ID: p.TurnID, Status: bus.TurnInterrupted, Text: p.Reply, Error: p.Message})
	case protocol.RuntimeStopped, protocol.RuntimeDisconnected:
		// A turn that is open stays so: the next daemon resumes it, or says that it failed.
		c.closeRequests()
		out.Kind, out.Text = bus.RuntimeEnded, p.Message
		c.emit(out)
	}
}

func value[T any](field *T) (v T) {
	if field != nil {
		v = *field
	}
	return v
}

// claim gives our id for an input, once, or "" if it is somebody else's.
func (c *Conn) claim(theirs string) string {
	c.naming.Lock()
	defer c.naming.Unlock()
	ours := c.inputs[theirs]
	delete(c.inputs, theirs)
	return ours
}

func (c *Conn) beginTurn(id string) {
	if !c.inTurn {
		c.inTurn = true
		c.emit(bus.Output{Kind: bus.TurnBegan, Turn: id})
	}
}

func (c *Conn) endTurn(end bus.Turn) {
	if c.inTurn {
		c.inTurn = false
		c.closeRequests()
		c.emit(bus.Output{Kind: bus.TurnEnded, Turn: end.ID, End: &end})
	}
}

func (c *Conn) raise(request protocol.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.pending[request.ID]; !known {
		c.pending[request.ID] = request
		c.feed.Emit(requestEvent(bus.RequestRaised, request))
	}
}

// forget takes a request off those that are pending, and gives it if it was.
func (c *Conn) forget(id int64) (protocol.Request, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	request, pending := c.pending[id]
	delete(c.pending, id)
	return request, pending
}

func (c *Conn) closeRequest(id int64) {
	if request, pending := c.forget(id); pending {
		c.feed.Emit(requestEvent(bus.RequestClosed, request))
	}
}

func (c *Conn) closeRequests() {
	c.mu.Lock()
	ids := slices.Sorted(maps.Keys(c.pending))
	c.mu.Unlock()
	for _, id := range ids {
		c.closeRequest(id)
	}
}

func requestEvent(kind bus.OutputKind, request protocol.Request) harness.Event {
	asked := &harness.Request{ID: strconv.FormatInt(request.ID, 10), Kind: bus.Question, Summary: request.Payload.Summary, Detail: request.Payload.Detail}
	if request.Kind == protocol.Approval {
		asked.Kind = bus.Permission
	}
	return harness.Event{Output: bus.Output{Kind: kind}, Request: asked}
}
