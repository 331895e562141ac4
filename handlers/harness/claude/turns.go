package claude

import (
	"cmp"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// line is an input that Claude Code has been given and has not yet taken.
type line struct {
	uuid, input, text string
	started           bool // a turn has picked it up, but has not shown it in the conversation
	// merged is true of a line that was joined to a later one. Its echo comes
	// before the turn, which a hook or an interrupt may yet stop, so it shares that line's fate.
	merged bool
}

// turns maps the stream to events. It does no I/O.
//
// Only its echo shows that a line is in the conversation. The lifecycle says
// "started" also of one that a hook then blocks or an interrupt discards.
//
// A turn opens as soon as one is certain: when a line is written to an idle
// session, or is left over at the end of a turn. So an open turn is exactly
// what makes the next input a steer.
type turns struct {
	emit  func(harness.Event)
	tools toolNames

	waiting  []line
	open     bool   // TurnBegan is out
	underway bool   // Claude Code has begun the open turn, so a result will end it
	streamed string // the message whose text comes as deltas
	lastText string
	// compacted is true between a compaction and the line after it, which holds the summary.
	compacted bool
	// notice tells of a background task that ended while no turn ran. It starts one, with no echo.
	notice string
}

func (t *turns) out(output bus.Output) { t.emit(harness.Event{Output: output}) }

// submit records a line that was written.
func (t *turns) submit(l line) bus.Outcome {
	t.waiting = append(t.waiting, l)
	if t.open {
		return bus.Steered
	}
	t.begin(l.input)
	return bus.Started
}

func (t *turns) begin(input string) {
	if !t.open {
		t.open, t.lastText, t.notice = true, "", ""
		t.out(bus.Output{Kind: bus.TurnBegan, Input: input})
	}
}

// run notes that Claude Code is in a turn, whoever started it.
func (t *turns) run() {
	notice := t.notice
	t.begin("")
	t.underway = true
	if notice != "" {
		t.out(bus.Output{Kind: bus.InputTaken, Text: notice})
	}
}

func (t *turns) end(turn bus.Turn) {
	t.open, t.underway = false, false
	clear(t.tools)
	t.out(bus.Output{Kind: bus.TurnEnded, End: &turn})
	if len(t.waiting) > 0 {
		t.begin(t.waiting[0].input)
	}
}

func (t *turns) apply(f *frame) {
	if f.Parent != "" {
		return
	}
	if t.compacted {
		t.compacted = false
		summary := ""
		if f.Type == "user" && !f.IsReplay {
			summary = f.Message.Content.text()
		}
		t.out(bus.Output{Kind: bus.Compacted, Text: summary})
	}
	switch f.Type {
	case "system":
		t.system(f)
	case "command_lifecycle":
		t.lifecycle(f)
	case "user":
		t.user(f)
	case "stream_event":
		if f.Event.Type == "message_start" {
			t.streamed = f.Event.Message.ID
			t.takeMerged()
		}
		if output, ok := t.tools.output(f.Event.Delta); ok {
			t.run()
			t.out(output)
		}
	case "assistant":
		t.assistant(f)
	case "result":
		t.result(f)
	}
}

func (t *turns) system(f *frame) {
	switch f.Subtype {
	case "init":
		t.run()
	case "compact_boundary":
		t.compacted = true
	case "task_notification":
		if !t.open {
			t.notice = f.Summary
		}
	}
}

func (t *turns) find(uuid string) int {
	return slices.IndexFunc(t.waiting, func(l line) bool { return l.uuid == uuid })
}

func (t *turns) settle(i int, kind bus.OutputKind) {
	l := t.waiting[i]
	t.waiting = slices.Delete(t.waiting, i, i+1)
	t.out(bus.Output{Kind: kind, Input: l.input, Text: l.text})
}

// settleAll settles the lines that match, in order, and reports whether there were any.
func (t *turns) settleAll(kind bus.OutputKind, match func(line) bool) (some bool) {
	for i := slices.IndexFunc(t.waiting, match); i >= 0; i = slices.IndexFunc(t.waiting, match) {
		t.settle(i, kind)
		some = true
	}
	return some
}

func (t *turns) takeMerged() {
	t.settleAll(bus.InputTaken, func(l line) bool { return l.merged })
}

func (t *turns) lifecycle(f *frame) {
	i := t.find(f.Command)
	switch {
	case i < 0 || f.State == "queued":
	case f.State == "started":
		t.waiting[i].started = true
		t.run()
	default:
		t.settle(i, harness.InputDropped)
		if t.open && !t.underway && len(t.waiting) == 0 {
			t.end(bus.Turn{Status: bus.TurnInterrupted})
		}
	}
}

func (t *turns) user(f *frame) {
	if f.IsReplay {
		if i := t.find(f.UUID); i >= 0 && !t.underway {
			t.waiting[i].merged = true
			return
		}
		t.run()
		t.takeMerged()
		if i := t.find(f.UUID); i >= 0 {
			t.settle(i, bus.InputTaken)
		} else {
			t.out(bus.Output{Kind: bus.InputTaken, Text: f.Message.Content.text()})
		}
		return
	}
	for _, b := range f.Message.Content {
		if b.Type == "tool_result" && t.open {
			output, _ := t.tools.output(b)
			t.out(output)
		}
	}
}

func (t *turns) assistant(f *frame) {
	t.run()
	if f.Error != "" {
		return // not the model's words; the result repeats them
	}
	if text := f.Message.Content.text(); text != "" {
		t.lastText = text
	}
	for _, b := range f.Message.Content {
		// After a broken stream, Claude Code asks again without streaming.
		if b.Type == "tool_use" || f.Message.ID != t.streamed {
			if output, ok := t.tools.output(b); ok {
				t.out(output)
			}
		}
	}
}

func (t *turns) result(f *frame) {
	t.run()
	dropped := t.settleAll(harness.InputDropped, func(l line) bool { return l.started })
	turn := bus.Turn{Status: bus.TurnCompleted, Text: t.lastText, Tokens: f.Usage.tokens()}
	switch {
	case strings.HasPrefix(f.Terminal, "aborted"):
		turn.Status = bus.TurnInterrupted
	case f.IsError, dropped && f.Steps == 0: // the latter: one of the user's hooks blocked the input
		turn.Status, turn.Error = bus.TurnFailed, f.failure()
	}
	t.end(turn)
}

// failure says why a result is an error.
func (f *frame) failure() string {
	return cmp.Or(f.Result, strings.Join(f.Errors, "; "), f.Terminal, f.Subtype)
}
