package claude

import (
	"cmp"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// lineState says how far a line has come.
type lineState int

const (
	queued  lineState = iota
	started           // a turn has picked it up, but has not shown it in the conversation
	// merged is a line that was joined to a later one. Its echo comes before the
	// turn, which a hook or an interrupt may yet stop, so it shares that line's fate.
	merged
	refused // Claude Code is done with it, and has not shown it: the hook's reason follows
)

// line is an input that Claude Code has been given and has not yet taken.
type line struct {
	uuid, input, text string
	state             lineState
}

// turns maps the stream to events. It does no I/O.
//
// Only its echo shows that a line is in the conversation. The lifecycle says
// "started" also of one that a hook then blocks or an interrupt discards.
//
// A turn opens as soon as one is certain: when a line is written to an idle
// session, or is left over at the end of a turn. So an open turn is exactly
// what makes the next input a steer.
//
// A notice or a timer that starts a turn has no echo. Its text comes from a prompt hook of ours instead.
type turns struct {
	emit  func(harness.Event)
	calls toolCalls
	work  liveWork
	meter meter
	limit quota
	// login is the command that mends a lost login, where that is not the usual one.
	login string

	waiting  []line
	unechoed []string // prompts of Claude Code's own that are about to enter the conversation
	streamed string   // the message whose text comes as deltas
	// compacted is true between a compaction and the line after it, which holds the summary.
	compacted bool

	open bool // TurnBegan is out
	now  turnSoFar
}

// turnSoFar is what is known of the open turn.
type turnSoFar struct {
	underway   bool // Claude Code has begun it, so a result will end it
	compacting bool // it is Compact's
	text       string
	pause      *bus.Pause
	blocked    string // a hook's reason for refusing its first input
	failure    string // of Compact's compaction
}

func newTurns(emit func(harness.Event)) turns { return turns{emit: emit, calls: toolCalls{}} }

func (t *turns) out(output bus.Output) { t.emit(harness.Event{Output: output}) }

// report emits events that may tell of work.
func (t *turns) report(events ...harness.Event) {
	for _, event := range events {
		if t.work.note(event, "") {
			t.emit(event)
		}
	}
}

// submit records a line that was written.
func (t *turns) submit(l line) bus.Outcome {
	t.waiting = append(t.waiting, l)
	if t.open {
		return bus.Steered
	}
	t.begin(l.input)
	return bus.Started
}

// compact records that /compact was written.
func (t *turns) compact() {
	t.begin("")
	t.now.compacting = true
}

// prompted records what our prompt hook was shown. Whatever joins a turn is echoed, and so are our own lines.
func (t *turns) prompted(text string) {
	if !t.now.underway {
		t.unechoed = append(t.unechoed, text)
	}
}

func (t *turns) begin(input string) {
	if !t.open {
		t.open = true
		t.out(bus.Output{Kind: bus.TurnBegan, Input: input})
	}
}

// run notes that Claude Code is in a turn, whoever started it.
func (t *turns) run() {
	t.begin("")
	t.now.underway = true
}

func (t *turns) end(turn bus.Turn) {
	t.open, t.now = false, turnSoFar{}
	clear(t.calls)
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
		if f.Type == "user" && !f.IsReplay {
			t.out(bus.Output{Kind: bus.Compacted, Text: f.Message.Content.text()})
			return
		}
		t.out(bus.Output{Kind: bus.Compacted})
	}
	switch f.Type {
	case "system":
		t.system(f)
	case "rate_limit_event":
		t.limit = f.Limit
	case "command_lifecycle":
		t.lifecycle(f)
	case "user":
		t.user(f)
	case "stream_event":
		t.streamEvent(f)
	case "assistant":
		t.assistant(f)
	case "result":
		t.result(f)
	}
}

func (t *turns) system(f *frame) {
	switch f.Subtype {
	case "init":
		t.meter.model = f.Model
		t.run()
	case "compact_boundary":
		t.compacted, t.meter.last = true, bus.Tokens{Input: f.Compaction.TokensAfter}
	case "status":
		if t.now.compacting && f.CompactError != "" {
			t.now.failure = f.CompactError
		}
	case "api_retry":
		if t.open {
			t.emit(harness.Event{Output: bus.Output{Kind: harness.ModelPaused}, Pause: f.retry()})
		}
	case "informational":
		if reason, _, ok := hookRefusal(f.Content); ok {
			t.blocked(reason)
		}
	case "task_notification":
		t.exited(f.Task, f.Status)
	}
}

// exited notes that work is over. It ends with its notice, unless it is a subagent that was stopped, whose notice starts no turn.
func (t *turns) exited(id, status string) {
	switch i := t.work.index(id); {
	case i < 0:
	case t.work[i].Kind == bus.SubagentWork && status == "stopped":
		t.report(workEnded(id, true))
	default:
		t.work[i].exited = true
	}
}

// blocked settles what a hook has refused: a line that tried to join the turn, or whatever began it.
func (t *turns) blocked(reason string) {
	if i := slices.IndexFunc(t.waiting, func(l line) bool { return l.state == refused }); i >= 0 {
		t.settle(i, harness.InputBlocked, reason)
		return
	}
	t.now.blocked = reason
	if last := len(t.unechoed) - 1; last >= 0 {
		t.report(unheardEnds(t.unechoed[last])...)
		t.unechoed = t.unechoed[:last]
	}
}

func (t *turns) find(uuid string) int {
	return slices.IndexFunc(t.waiting, func(l line) bool { return l.uuid == uuid })
}

func (t *turns) settle(i int, kind bus.OutputKind, reason string) {
	l := t.waiting[i]
	t.waiting = slices.Delete(t.waiting, i, i+1)
	t.emit(harness.Event{Output: bus.Output{Kind: kind, Input: l.input, Text: l.text}, Reason: reason})
}

// settleAll settles the lines that match, in order.
func (t *turns) settleAll(kind bus.OutputKind, reason string, match func(line) bool) {
	for i := slices.IndexFunc(t.waiting, match); i >= 0; i = slices.IndexFunc(t.waiting, match) {
		t.settle(i, kind, reason)
	}
}

func (t *turns) takeMerged() {
	t.settleAll(bus.InputTaken, "", func(l line) bool { return l.state == merged })
}

// requested notes that a request has gone to the model, so all that the turn picked up is in the
// conversation. That includes a line with one of Claude Code's own tags in it, which gets no echo.
func (t *turns) requested() {
	t.run()
	t.settleAll(bus.InputTaken, "", func(l line) bool { return l.state == started || l.state == merged })
	t.takeUnechoed()
}

// takeUnechoed reports the prompts with which Claude Code began the turn. It waits for the
// model's answer or error, since a peer's message passes the hook too, and is echoed just before that.
func (t *turns) takeUnechoed() {
	for _, text := range t.unechoed {
		if t.takeNotices(text) {
			continue
		}
		taken := harness.Event{Output: bus.Output{Kind: bus.InputTaken, Text: text}}
		if timer, ok := t.work.timerFor(text); ok {
			taken.Work = &timer
			if timer.Kind == bus.TimerWork {
				t.report(workEnded(timer.ID, false))
			}
		}
		t.emit(taken)
	}
	t.unechoed = nil
}

func (t *turns) takeNotices(text string) (some bool) {
	notices := noticesIn(text)
	for _, n := range notices {
		if i := t.work.index(n.work); i >= 0 {
			t.work[i].exited = false
		}
		t.report(n.events(false)...)
	}
	return len(notices) > 0
}

func (t *turns) lifecycle(f *frame) {
	i := t.find(f.Command)
	switch {
	case i < 0 || f.State == "queued":
	case f.State == "started":
		t.waiting[i].state = max(started, t.waiting[i].state)
		t.run()
	case f.State == "completed" && t.now.underway:
		t.waiting[i].state = refused
	default:
		t.settle(i, harness.InputDropped, "")
		if t.open && !t.now.underway && !t.now.compacting && len(t.waiting) == 0 {
			t.end(bus.Turn{Status: bus.TurnInterrupted})
		}
	}
}

func (t *turns) user(f *frame) {
	switch {
	case f.IsReplay:
		t.echo(f)
	case !t.open:
	case strings.HasPrefix(f.Message.Content.text(), stopHookFeedback):
		t.emit(harness.Event{Output: bus.Output{Kind: bus.InputTaken, Text: f.Message.Content.text()}, Continues: true})
	default:
		for _, b := range f.Message.Content {
			if b.Type == "tool_result" {
				t.toolResult(b, f.Report)
			}
		}
	}
}

func (t *turns) toolResult(b block, report toolReport) {
	call := t.calls[b.ToolUseID]
	output, _ := t.calls.output(b)
	t.out(output)
	for _, event := range workOf(call, output.Tool.Output, report) {
		if t.work.note(event, harness.Parse[toolInput](call.Input).Prompt) {
			t.emit(event)
		}
	}
}

func (t *turns) echo(f *frame) {
	i, text := t.find(f.UUID), f.Message.Content.text()
	if i >= 0 && !t.now.underway {
		t.waiting[i].state = merged
		return
	}
	if i < 0 && f.Origin.Kind == "" && isLocalCommand(text) {
		return
	}
	t.run()
	t.takeMerged()
	if i = t.find(f.UUID); i >= 0 {
		t.settle(i, bus.InputTaken, "")
		return
	}
	t.unechoed = slices.DeleteFunc(t.unechoed, func(prompt string) bool { return strings.Contains(text, prompt) || strings.Contains(prompt, text) })
	if f.Origin.Kind != noticeOrigin || !t.takeNotices(text) {
		t.emit(harness.Event{Output: bus.Output{Kind: bus.InputTaken, Text: text}, Continues: f.Origin.Kind == continuationOrigin})
	}
}

// heard notes that the model has taken a request.
func (t *turns) heard(m message) {
	t.requested()
	t.streamed, t.meter.last, t.now.pause = m.ID, m.Usage.tokens(), nil
	t.out(bus.Output{Kind: harness.ModelHeard})
}

func (t *turns) streamEvent(f *frame) {
	switch f.Event.Type {
	case "message_start":
		t.heard(f.Event.Message)
	case "message_delta":
		final := f.Event.Usage.tokens()
		t.meter.last = bus.Tokens{Input: max(final.Input, t.meter.last.Input), Output: final.Output}
	}
	if output, ok := t.calls.output(f.Event.Delta); ok {
		t.run()
		t.out(output)
	}
}

func (t *turns) assistant(f *frame) {
	t.run()
	text := f.Message.Content.text()
	if f.Error != "" {
		// These are not the model's words; the result repeats them.
		t.requested()
		t.now.pause = pauseOf(f.Error, text, t.limit)
		return
	}
	if f.Message.Model == syntheticModel {
		return
	}
	// After a broken stream, Claude Code asks again without streaming.
	streamed := f.Message.ID == t.streamed
	if !streamed {
		t.heard(f.Message)
		t.streamed = ""
	}
	t.now.text = cmp.Or(text, t.now.text)
	for _, b := range f.Message.Content {
		if b.Type == "tool_use" || !streamed {
			if output, ok := t.calls.output(b); ok {
				t.out(output)
			}
		}
	}
}

func (t *turns) result(f *frame) {
	t.run()
	turn := bus.Turn{Status: bus.TurnCompleted, Text: t.now.text}
	t.meter.charge(&turn, f.Models)
	unseen := func(l line) bool { return l.state != queued }
	lines := len(t.waiting) - len(slices.DeleteFunc(slices.Clone(t.waiting), unseen))
	fate, reason := harness.InputDropped, ""
	switch {
	case strings.HasPrefix(f.Terminal, "aborted"):
		turn.Status = bus.TurnInterrupted
		t.takeUnechoed()
		t.dropNotices()
	case f.IsError, t.now.failure != "":
		turn.Status, turn.Error, turn.Pause = bus.TurnFailed, cmp.Or(t.now.failure, f.failure()), t.pause(f)
		t.takeUnechoed()
	case f.Steps == 0 && lines > 0:
		turn.Status, turn.Error = bus.TurnFailed, f.failure()
		// The hook saw merged lines as one, so it may have nothing against any of them alone.
		if lines == 1 {
			fate, reason = harness.InputBlocked, cmp.Or(t.now.blocked, turn.Error)
		}
	}
	// Of notices that come together, all but the last get a turn that calls no model. They stay unechoed until the one that does.
	t.settleAll(fate, reason, unseen)
	t.end(turn)
}

// dropNotices ends the work whose notices an interrupt has taken out of the queue.
func (t *turns) dropNotices() {
	for _, work := range slices.Clone(t.work) {
		if work.exited {
			t.report(workEnded(work.ID, true))
		}
	}
}

// pause gives the pause that a failed result stands for, if any.
func (t *turns) pause(f *frame) *bus.Pause {
	pause := t.now.pause
	switch {
	case f.Terminal == "prompt_too_long" || f.Terminal == "blocking_limit" || f.Terminal == "rapid_refill_breaker":
		return &bus.Pause{Kind: bus.ContextFull, Detail: f.failure()}
	case pause != nil && pause.Kind == bus.LoggedOut:
		pause.Remedy = cmp.Or(t.login, pause.Remedy)
	}
	return pause
}

// failure says why a result is an error.
func (f *frame) failure() string {
	return cmp.Or(f.Result, strings.Join(f.Errors, "; "), f.Terminal, f.Subtype)
}
