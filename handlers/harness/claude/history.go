package claude

import (
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
)

// record is a line of a transcript.
type record struct {
	Type      string  `json:"type"`
	Subtype   string  `json:"subtype"`
	Timestamp string  `json:"timestamp"`
	Message   message `json:"message"`
	Sidechain bool    `json:"isSidechain"`

	// user
	Meta    bool       `json:"isMeta"`
	Summary bool       `json:"isCompactSummary"`
	Source  string     `json:"promptSource"`
	Origin  origin     `json:"origin"`
	Report  toolReport `json:"toolUseResult"`
	Wakeup  string     `json:"wakeupSource"`
	Timer   string     `json:"scheduledTaskId"`

	// assistant
	APIError bool   `json:"isApiErrorMessage"`
	Error    string `json:"error"`
	Limit    quota  `json:"quotaLimits"`

	// system
	Content   string `json:"content"`
	Subagents int    `json:"pendingBackgroundAgentCount"`

	Attachment struct {
		Type   string  `json:"type"`
		Prompt content `json:"prompt"`
		Origin origin  `json:"origin"`
		Mode   string  `json:"commandMode"`
	} `json:"attachment"`
}

func (r *record) isSteer() bool {
	return r.Type == "attachment" && r.Attachment.Type == "queued_command"
}

// History implements harness.TranscriptReader.
func (Harness) History(transcript string, offset int64, each func(harness.Event)) (int64, error) {
	h := history{each: each, calls: toolCalls{}}
	offset, err := harness.TranscriptLines(transcript, offset, h.read)
	h.flush()
	return offset, err
}

// history maps records to events. It may start in the middle of a turn.
type history struct {
	each   func(harness.Event)
	cursor int64
	calls  toolCalls
	at     time.Time

	open bool
	turn bus.Turn // once it has a Status, it ends at the first record that adds nothing to it
	// onlyNotices is true while notices are all that the turn holds. What comes next goes into the same request.
	onlyNotices bool
	// prompted is the time of the turn's last prompt, until its model is heard.
	prompted time.Time
	// Each block of a message is a record of its own, and repeats the message's usage and stop reason.
	message string
	counted bus.Tokens
}

func (h *history) emit(events ...harness.Event) {
	for _, event := range events {
		event.At, event.Cursor = h.at, h.cursor
		h.each(event)
	}
}

func (h *history) out(output bus.Output) { h.emit(harness.Event{Output: output}) }

func (h *history) end(status bus.TurnStatus) {
	turn := h.turn
	turn.Status = status
	h.open, h.onlyNotices, h.turn, h.prompted = false, false, bus.Turn{}, time.Time{}
	h.out(bus.Output{Kind: bus.TurnEnded, End: &turn})
}

func (h *history) flush() {
	if h.turn.Status != "" {
		h.end(h.turn.Status)
	}
}

func (h *history) read(line []byte, cursor int64) {
	h.cursor = cursor
	r, ok := harness.Decode[record](line)
	if !ok || r.Sidechain {
		return
	}
	if r.Type != "user" && r.Type != "assistant" && r.Subtype != "turn_duration" && r.Subtype != "informational" && !r.isSteer() {
		return
	}
	text := r.Message.Content.text()
	feedback := r.Type == "user" && r.Meta && r.Origin.Kind == "" && strings.HasPrefix(text, stopHookFeedback)
	switch {
	case feedback && h.turn.Status == bus.TurnCompleted:
		h.turn.Status = ""
	case r.Subtype == "informational" && h.turn.Pause != nil && strings.Contains(r.Content, selfResumeNote):
		h.turn.Pause.SelfResumes = true
		h.flush()
		return
	case r.Type != "assistant" || r.Message.ID != h.message:
		h.flush()
	}
	if at, err := time.Parse(time.RFC3339Nano, r.Timestamp); err == nil {
		h.at = at
	}
	switch {
	case r.isSteer():
		h.steer(&r)
	case feedback:
		h.take(harness.Event{Output: bus.Output{Text: text}, Continues: true}, h.open)
	case r.Type == "user":
		h.user(&r)
	case r.Type == "assistant":
		h.assistant(&r)
	case r.Subtype == "informational":
		h.note(r.Content)
	case h.open:
		h.end(bus.TurnCompleted)
	}
}

// selfResumeNote is in the note that follows a usage limit's error, if the terminal will go on at the reset.
const selfResumeNote = "set to continue automatically"

// note reads a line that Claude Code shows its user alone.
func (h *history) note(text string) {
	paused := func(selfResumes bool) {
		h.emit(harness.Event{Output: bus.Output{Kind: harness.ModelPaused}, Pause: &bus.Pause{Kind: bus.UsageLimit, Detail: text, SelfResumes: selfResumes}})
	}
	switch reason, prompt, blocked := hookRefusal(text); {
	case blocked && prompt != "":
		h.emit(harness.Event{Output: bus.Output{Kind: harness.InputBlocked, Text: prompt}, Reason: reason})
	case strings.Contains(text, selfResumeNote):
		paused(true)
	case strings.HasPrefix(text, "Automatic continue cancelled"), strings.HasPrefix(text, "Automatic continue stopped"):
		paused(false)
	}
}

// enter makes sure of a turn for an input, which begins one unless it joins.
func (h *history) enter(joins bool) {
	if !joins {
		if h.open {
			h.end(bus.TurnInterrupted)
		}
		h.out(bus.Output{Kind: bus.TurnBegan})
	}
	h.open = true
}

func (h *history) take(input harness.Event, joins bool) {
	h.enter(joins)
	h.onlyNotices = false
	input.Kind, input.Joins = bus.InputTaken, joins
	h.emit(input)
}

func (h *history) steer(r *record) {
	text := r.Attachment.Prompt.text()
	notices := noticesIn(text)
	if len(notices) == 0 || r.Attachment.Origin.Kind != noticeOrigin && r.Attachment.Mode != noticeOrigin {
		h.take(harness.Event{Output: bus.Output{Text: text}, Continues: r.Attachment.Origin.Kind == continuationOrigin}, true)
		return
	}
	h.enter(true)
	for _, n := range notices {
		h.emit(n.events(true)...)
	}
}

func (h *history) user(r *record) {
	text := r.Message.Content.text()
	// Claude Code writes its own notes as the user's too. What was really sent has a source or an origin.
	note := r.Source == "" && r.Origin.Kind == ""
	switch notices := noticesIn(text); {
	case h.results(r):
	case r.Summary:
		h.out(bus.Output{Kind: bus.Compacted, Text: text})
	case note && strings.HasPrefix(text, "[Request interrupted by user"):
		h.end(bus.TurnInterrupted)
	case note && (r.Meta || isLocalCommand(text)):
	case r.Origin.Kind == noticeOrigin && len(notices) > 0:
		for _, n := range notices {
			joins := h.open
			h.enter(joins)
			h.onlyNotices = h.onlyNotices || !joins
			h.emit(n.events(joins)...)
		}
	default:
		h.prompt(r, text)
	}
}

// prompt takes an input that is no notice. A cron job's record does not say whether it was the job's only firing.
func (h *history) prompt(r *record, text string) {
	input := harness.Event{Output: bus.Output{Text: text}, Continues: r.Origin.Kind == continuationOrigin}
	switch {
	case r.Wakeup == "loop_wakeup":
		input.Work = &bus.Work{ID: wakeupID}
		h.emit(workEnded(wakeupID, false))
	case r.Timer != "":
		input.Work = &bus.Work{ID: r.Timer}
	}
	// Prompts that were waiting together go into one request, each with a record of its own. Nobody interrupts and types so fast.
	together := !h.prompted.IsZero() && h.at.Sub(h.prompted).Abs() < time.Second && strings.Contains(text, "<cross-session-message")
	h.take(input, h.onlyNotices || together)
	h.prompted = h.at
}

// results reports the results of tools in a record, and whether it has any.
func (h *history) results(r *record) (some bool) {
	for _, b := range r.Message.Content {
		if b.Type != "tool_result" {
			continue
		}
		some = true
		call := h.calls[b.ToolUseID]
		output, _ := h.calls.output(b)
		h.out(output)
		h.emit(workOf(call, output.Tool.Output, r.Report)...)
	}
	return some
}

// isLocalCommand reports whether text records a slash or shell command that called no model.
func isLocalCommand(text string) bool {
	return strings.HasPrefix(text, "<command-name>") || strings.HasPrefix(text, "<local-command-") || strings.HasPrefix(text, "<bash-")
}

func (h *history) assistant(r *record) {
	text := r.Message.Content.text()
	if r.APIError {
		h.turn.Status, h.turn.Error, h.turn.Pause = bus.TurnFailed, text, pauseOf(r.Error, text, r.Limit)
		h.message = ""
		return
	}
	if r.Message.Model == syntheticModel {
		return // filler that closes a turn which was cut short
	}
	if r.Message.ID != h.message {
		h.message, h.counted, h.prompted = r.Message.ID, bus.Tokens{}, time.Time{}
		h.out(bus.Output{Kind: harness.ModelHeard})
	}
	tokens := r.Message.Usage.tokens()
	h.turn.Tokens.Input += tokens.Input - h.counted.Input
	h.turn.Tokens.Output += tokens.Output - h.counted.Output
	h.open, h.onlyNotices, h.counted = true, false, tokens
	for _, b := range r.Message.Content {
		if output, ok := h.calls.output(b); ok {
			h.out(output)
		}
	}
	if text != "" {
		h.turn.Text, h.turn.Status = text, ""
		if stop := r.Message.StopReason; stop == "end_turn" || stop == "stop_sequence" || stop == "refusal" {
			h.turn.Status = bus.TurnCompleted
		}
	}
}
