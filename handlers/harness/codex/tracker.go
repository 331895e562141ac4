package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
)

// tracker turns what an app-server says into a session's events.
//
// A response is not in order with the notifications around it: the answer to
// an input can come before its turn starts, or after that turn has ended.
type tracker struct {
	emit   func(harness.Event)
	thread string // ours; the others are its subagents

	turns    map[string]string // the running turn, or "", of each thread that has had one
	newest   string            // our latest turn, which may not be announced yet
	finished []string          // our last few turns that have ended
	review   string            // the turn of a review that is about to start, which Codex announces under another id
	current  *progress         // of our running turn

	stored  rolloutCursor
	work    workTracker
	notices []harness.Event // of subagents, which no model has read yet

	inputs   []*offered                 // with no echo yet, oldest first
	commands map[string]string          // the turn of each command that still runs, by item
	changes  map[string]json.RawMessage // the diff of each file change in progress, by item
	requests []request
}

// progress is what a running turn has done so far.
type progress struct {
	messages []item          // the model's
	tools    []*bus.Tool     // started and not ended
	streamed map[string]bool // the items whose text came in deltas
	summary  string          // the opening of the reasoning summary in progress

	heard       bool // the model has been told nothing since the last ModelHeard
	hasModel    bool // it has had an input or a step, and so is more than its user's own command
	userCommand bool
	refused     bool // a hook has refused the input that hooks are judging
}

type offered struct {
	id        string
	steerOnly bool
	turn      string // once Codex has answered
}

func newTracker(emit func(harness.Event)) tracker {
	return tracker{emit: emit, work: newWorkTracker(emit), turns: map[string]string{}, commands: map[string]string{}, changes: map[string]json.RawMessage{}}
}

func (t *tracker) output(output bus.Output) { t.emit(harness.Event{Output: output}) }

func (t *tracker) busy() bool { return t.newest != "" && !slices.Contains(t.finished, t.newest) }

// runsUserCommand reports whether the turn is only its user's own command. Codex would store an input, and call no model.
func (t *tracker) runsUserCommand() bool {
	return t.current != nil && t.current.userCommand && !t.current.hasModel
}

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
	case takesNoInput(err):
		t.forget(id)
		return "", harness.ErrBusy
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
		if in.turn == turn && t.forget(in.id) && in.id != denialID {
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
	if !strings.HasSuffix(strings.ToLower(method), "delta") {
		t.catchUp(method, cmp.Or(n.Turn.ID, n.Item.ID))
	}
	if !ours && (method == "turn/started" || cmp.Or(n.Turn.ID, n.TurnID) == t.turns[n.ThreadID]) {
		t.work.notified(method, n)
	}
	switch method {
	case "turn/started":
		if ours {
			n.Turn.ID, t.review = cmp.Or(t.review, n.Turn.ID), ""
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
		if ours && n.Item.kind() == reviewBegan && t.turns[t.thread] != n.TurnID {
			t.review = n.TurnID
		}
	case "item/completed":
		delete(t.commands, n.Item.ID)
		delete(t.changes, n.Item.ID)
	}
	if ours && t.current != nil && n.TurnID == t.turns[t.thread] {
		t.advance(method, n)
	}
}

func (t *tracker) begin(id string) {
	t.finish(turn{ID: t.turns[t.thread], Status: "completed"}) // if its end was overtaken
	if !t.busy() {
		t.newest = id
	}
	t.current, t.notices = &progress{streamed: map[string]bool{}}, fromEarlierTurn(t.notices)
	began := bus.Output{Kind: bus.TurnBegan}
	if i := slices.IndexFunc(t.inputs, func(in *offered) bool { return !in.steerOnly && cmp.Or(in.turn, id) == id }); i >= 0 {
		began.Input = t.inputs[i].id
	}
	t.output(began)
}

var turnStatuses = map[string]bus.TurnStatus{"completed": bus.TurnCompleted, "interrupted": bus.TurnInterrupted}

func (t *tracker) finish(ended turn) {
	const remembered = 16
	if t.current == nil {
		return
	}
	status := cmp.Or(turnStatuses[ended.Status], bus.TurnFailed)
	facts := t.stored.path.factsBefore(t.stored.offset())
	facts.messages = t.current.messages // also of a thread that is never stored
	end := facts.end(status, ended.Error, time.Now())
	end.Tokens.Input += t.work.tokens.Input
	end.Tokens.Output += t.work.tokens.Output
	t.work.tokens = bus.Tokens{}
	for _, call := range t.current.tools {
		t.emit(toolEvent(bus.ToolEnded, &bus.Tool{ID: call.ID, Name: call.Name, Output: "the turn ended first", Failed: true}))
	}
	t.drop(ended.ID)
	t.current = nil
	t.finished = append(t.finished[max(0, len(t.finished)-remembered):], ended.ID)
	t.output(bus.Output{Kind: bus.TurnEnded, End: end})
}

func (t *tracker) echoed(message item) {
	id := message.clientID()
	switch waited := t.forget(id); {
	case id == denialID:
	case waited:
		t.output(bus.Output{Kind: bus.InputTaken, Input: id})
	default:
		t.output(bus.Output{Kind: bus.InputTaken, Text: message.text()})
	}
}

const refusedByHook = "a UserPromptSubmit hook of Codex's refused it"

// hookEnded reports an input that a hook has refused. Codex does not say which, but puts them to its hooks in order.
func (t *tracker) hookEnded(run hookRun) {
	if run.EventName != "userPromptSubmit" || run.Status != "blocked" && run.Status != "stopped" || t.current.refused || len(t.inputs) == 0 {
		return
	}
	id, reason := t.inputs[0].id, refusedByHook
	t.inputs, t.current.refused = t.inputs[1:], true
	for _, entry := range run.Entries {
		if entry.Kind == "feedback" || entry.Kind == "stop" {
			reason += ": " + entry.Text
		}
	}
	if id != denialID {
		t.emit(harness.Event{Output: bus.Output{Kind: harness.InputBlocked, Input: id}, Reason: reason})
	}
}

// retrying reports an error after which Codex calls its model again.
func (t *tracker) retrying(cause *failure) {
	pause := cmp.Or(cause.pause(), &bus.Pause{Kind: bus.Unreachable, Detail: cause.text()})
	pause.SelfResumes, t.current.heard = true, false
	t.emit(harness.Event{Output: bus.Output{Kind: harness.ModelPaused}, Pause: pause})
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
	case "error":
		if n.WillRetry {
			t.retrying(n.Error)
		}
	case "hook/started":
		p.refused = false
	case "hook/completed":
		t.hookEnded(n.Run)
	case "item/started":
		t.started(n.Item)
	case "item/completed":
		t.completed(n.Item)
	}
}

func (t *tracker) started(begun item) {
	p := t.current
	p.summary = ""
	switch {
	case begun.fromModel():
		t.heard()
	case begun.byUser():
		p.userCommand = true
	case begun.kind() == userMessage:
		p.heard, p.hasModel = false, true
	}
}

// completed gives what is new in a finished item.
func (t *tracker) completed(done item) {
	p := t.current
	if done.isSpeech() {
		p.messages = append(p.messages, done)
	}
	if !p.streamed[done.ID] && done.kind() != userMessage {
		for _, event := range done.events() {
			t.emit(event)
		}
	}
	delete(p.streamed, done.ID)
}
