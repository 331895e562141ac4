package provider

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"supercode/bus"
)

// The kinds of event.
const (
	turnStarted       = "turn_started"
	userMessage       = "user_message"
	textDelta         = "text_delta"
	thinkingDelta     = "thinking_delta"
	thinkingTitle     = "thinking_title"
	toolStart         = "tool_start"
	toolEnd           = "tool_end"
	contextCompact    = "context_compact"
	recapStart        = "recap_start"
	recapEnd          = "recap_end"
	done              = "done"
	turnCompleted     = "turn_completed"
	turnCancelled     = "turn_cancelled"
	turnFailed        = "turn_failed"
	turnInputRequired = "turn_input_required"
)

// event is a frame of a stream, or an entry of a history.
type event struct {
	Kind    string          `json:"kind"`
	TurnID  string          `json:"turnId,omitempty"`
	AgentID string          `json:"agentId,omitempty"`
	At      time.Time       `json:"at,omitzero"`
	Recap   string          `json:"recap,omitempty"`
	Text    string          `json:"text,omitempty"`
	Title   string          `json:"title,omitempty"`
	Thought string          `json:"thinkingId,omitempty"`
	ToolID  string          `json:"toolId,omitempty"`
	Tool    string          `json:"tool,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	OK      *bool           `json:"ok,omitempty"`
	Output  string          `json:"output,omitempty"`
	Summary string          `json:"summary,omitempty"`
	Seconds float64         `json:"durationSeconds,omitempty"`
	Error   *fault          `json:"error,omitempty"`
	Prompt  string          `json:"prompt,omitempty"`
}

// content maps an output to what the transcript shows of it, if anything. Streams
// and history both use it, and it needs no other output, so a page can start anywhere.
func content(out bus.Output) (e event, shown bool) {
	switch out.Kind {
	case bus.InputTaken:
		return event{Kind: userMessage, Text: out.Text}, out.Text != ""
	case bus.TextDelta:
		return event{Kind: textDelta, Text: out.Text}, out.Text != ""
	case bus.ThinkingDelta:
		return event{Kind: thinkingDelta, Text: out.Text, Thought: out.Thought}, out.Text != ""
	case bus.ThinkingTitle:
		return event{Kind: thinkingTitle, Title: out.Text, Thought: out.Thought}, out.Text != ""
	case bus.ToolStarted:
		purpose, object := out.Tool.About()
		title := firstLine(cmp.Or(out.Tool.Title, purpose, object))
		return event{Kind: toolStart, ToolID: out.Tool.ID, Tool: out.Tool.Name, Title: title, Input: out.Tool.Input}, true
	case bus.ToolEnded:
		return event{
			Kind: toolEnd, ToolID: out.Tool.ID, Tool: out.Tool.Name, OK: new(!out.Tool.Failed), Output: out.Tool.Output,
			Summary: firstLine(cmp.Or(out.Tool.Title, out.Tool.Output)), Seconds: float64(out.Tool.Millis) / 1000,
		}, true
	case bus.Compacted:
		return event{Kind: contextCompact, Text: out.Text}, true
	default:
		return event{}, false
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return excerpt(strings.TrimSpace(line), maxHeadline)
}
