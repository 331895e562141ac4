package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// tracker turns what an app-server says into a session's events. It does no I/O.
//
// A response is not in order with the notifications around it: the answer to
// an input can come before its turn starts, or after that turn has ended.
type tracker struct {
	emit   func(harness.Event)
	thread string // ours; the others are its subagents

	turns    map[string]string // the running turn, or "", of each thread that has had one
	newest   string            // our latest turn, which may not be announced yet
	finished []string          // our last few turns that have ended
	current  *progress         // of our running turn
	total    usage

	inputs   []*offered                 // with no echo yet, oldest first
	commands map[string]string          // the turn of each command that still runs, by item
	changes  map[string]json.RawMessage // the diff of each file change in progress, by item
	requests []request
}

// progress is what a running turn has done so far.
type progress struct {
	end      bus.Turn
	tools    []*bus.Tool     // started and not ended
	streamed map[string]bool // the items whose text came in deltas
	summary  string          // the opening of the reasoning summary in progress
}

type offered struct {
	id        string
	steerOnly bool
	turn      string // once Codex has answered
}

func newTracker(emit func(harness.Event)) tracker {
	return tracker{emit: emit, turns: map[string]string{}, commands: map[string]string{}, changes: map[string]json.RawMessage{}}
}

func (t *tracker) output(output bus.Output) { t.emit(harness.Event{Output: output}) }

func (t *tracker) busy() bool { return t.newest != "" && !slices.Contains(t.finished, t.newest) }

// offer notes an input before it is sent, since its echo can overtake the answer.
func (t *tracker) offer(in harness.Input) {
	t.inputs = append(t.inputs, &offered{id: in.ID, steerOnly: in.SteerOnly})
}

// forget reports whether the input was waiting.
func (t *tracker) forget(id string) bool {
	waiting := len(t.inputs)
	t.inputs = slices.DeleteFunc(t.inputs, func(in *offered) bool { return in.id == id })
	return len(t.inputs) < waiting
}

// answered takes Codex's answer to an input. before was the newest turn when it was sent.
func (t *tracker) answered(id, before, turn string, err error) (bus.Outcome, error) {
	switch {
	case refused(err, "NotSteerable", "cannot steer") && t.newest != "":
		// A turn that only compacts takes no input. Its end drops this one, for the host to offer again.
		turn, before = t.newest, t.newest
	case refused(err, "no active turn", "expected active turn"):
		t.forget(id)
		return "", harness.ErrIdle
	case err != nil:
		t.forget(id)
		return "", err
	}
	for _, in := range t.inputs {
		if in.id == id {
			in.turn = turn
		}
	}
	if slices.Contains(t.finished, turn) {
		t.drop(turn)
	} else {
		t.newest = turn
	}
	if turn == before {
		return bus.Steered, nil
	}
	return bus.Started, nil
}

// drop reports the inputs that a turn accepted and never took.
func (t *tracker) drop(turn string) {
	for _, in := range slices.Clone(t.inputs) {
		if in.turn == turn && t.forget(in.id) {
			t.output(bus.Output{Kind: harness.InputDropped, Input: in.id})
		}
	}
}

func (t *tracker) notified(method string, params json.RawMessage) {
	n, ok := harness.Decode[notification](params)
	if !ok {
		return
	}
	ours := n.ThreadID == t.thread
	switch method {
	case "turn/started":
		if ours {
			t.begin(n.Turn.ID)
		}
		t.turns[n.ThreadID] = n.Turn.ID
	case "turn/completed":
		if t.turns[n.ThreadID] == n.Turn.ID {
			t.withdraw(func(r request) bool { return r.ThreadID == n.ThreadID && r.TurnID == n.Turn.ID })
			if ours {
				t.finish(n.Turn)
			}
			t.turns[n.ThreadID] = ""
		}
	case "thread/closed":
		delete(t.turns, n.ThreadID)
	case "serverRequest/resolved":
		t.withdraw(func(r request) bool { return string(r.id) == string(n.RequestID) })
	case "item/started":
		if n.Item.kind() == command {
			t.commands[n.Item.ID] = n.TurnID
		}
		if n.Item.Changes != nil {
			t.changes[n.Item.ID] = n.Item.Changes
		}
		if ours && n.Item.kind() == userMessage {
			t.echoed(n.Item)
		}
	case "item/completed":
		delete(t.commands, n.Item.ID)
		delete(t.changes, n.Item.ID)
	}
	if !ours {
		return
	}
	if t.current != nil && n.TurnID == t.turns[t.thread] {
		t.advance(method, n)
	}
	if method == "thread/tokenUsage/updated" {
		t.total = n.TokenUsage.Total
	}
}

func (t *tracker) begin(id string) {
	t.finish(turn{ID: t.turns[t.thread], Status: "completed"}) // if its end was overtaken
	if !t.busy() {
		t.newest = id
	}
	t.current = &progress{streamed: map[string]bool{}}
	began := bus.Output{Kind: bus.TurnBegan}
	if i := slices.IndexFunc(t.inputs, func(in *offered) bool { return !in.steerOnly && cmp.Or(in.turn, id) == id }); i >= 0 {
		began.Input = t.inputs[i].id
	}
	t.output(began)
}

func (t *tracker) finish(ended turn) {
	const remembered = 16
	if t.current == nil {
		return
	}
	end := t.current.end
	switch ended.Status {
	case "completed":
		end.Status = bus.TurnCompleted
	case "interrupted":
		end.Status = bus.TurnInterrupted
	default:
		end.Status, end.Error = bus.TurnFailed, cmp.Or(ended.Error.text(), noReason)
	}
	for _, call := range t.current.tools {
		result := &bus.Tool{ID: call.ID, Name: call.Name, Output: "interrupted", Failed: true}
		if end.Status != bus.TurnInterrupted {
			result.Output, result.Failed = "still running when the turn ended", false
		}
		t.output(bus.Output{Kind: bus.ToolEnded, Tool: result})
	}
	t.drop(ended.ID)
	t.current = nil
	t.finished = append(t.finished[max(0, len(t.finished)-remembered):], ended.ID)
	t.output(bus.Output{Kind: bus.TurnEnded, End: &end})
}

func (t *tracker) echoed(message item) {
	switch id := message.clientID(); {
	case t.forget(id):
		t.output(bus.Output{Kind: bus.InputTaken, Input: id})
	case id != denialID:
		t.output(bus.Output{Kind: bus.InputTaken, Text: message.text()})
	}
}

// advance takes a notification of the running turn.
func (t *tracker) advance(method string, n notification) {
	const longestTitle = 200
	p := t.current
	switch method {
	case "item/agentMessage/delta", "item/plan/delta":
		p.streamed[n.ItemID] = true
		t.output(bus.Output{Kind: bus.TextDelta, Text: n.Delta})
	case "item/reasoning/summaryPartAdded":
		p.summary = ""
		if p.streamed[n.ItemID] {
			t.output(bus.Output{Kind: bus.ThinkingDelta, Thought: n.ItemID, Text: "\n"})
		}
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		p.streamed[n.ItemID] = true
		if _, told := title(p.summary); !told && len(p.summary) < longestTitle {
			p.summary += n.Delta
			if heading, ok := title(p.summary); ok {
				t.output(bus.Output{Kind: bus.ThinkingTitle, Thought: n.ItemID, Text: heading})
			}
		}
		t.output(bus.Output{Kind: bus.ThinkingDelta, Thought: n.ItemID, Text: n.Delta})
	case "thread/tokenUsage/updated":
		if n.TokenUsage.Total != t.total { // Codex repeats itself
			n.TokenUsage.Last.addTo(&p.end.Tokens)
		}
	case "item/started":
		p.summary = ""
		if call := n.Item.call(); call != nil {
			p.tools = append(p.tools, call)
			t.output(bus.Output{Kind: bus.ToolStarted, Tool: call})
		}
	case "item/completed":
		t.completed(n.Item)
	}
}

// completed gives what is new in a finished item.
func (t *tracker) completed(done item) {
	p := t.current
	if kind := done.kind(); (kind == agentMessage || kind == plan) && strings.TrimSpace(done.text()) != "" {
		p.end.Text = done.text()
	}
	if i := slices.IndexFunc(p.tools, func(call *bus.Tool) bool { return call.ID == done.ID }); i >= 0 {
		t.output(bus.Output{Kind: bus.ToolEnded, Tool: done.result(p.tools[i])})
		p.tools = slices.Delete(p.tools, i, i+1)
	} else if !p.streamed[done.ID] && done.kind() != userMessage {
		done.replay(t.output)
	}
	delete(p.streamed, done.ID)
}
