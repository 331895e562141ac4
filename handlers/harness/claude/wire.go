package claude

import (
	"encoding/json"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// frame is a line of Claude Code's stream-json output.
type frame struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	UUID      string `json:"uuid"`
	SessionID string `json:"session_id"`
	// Parent is set on what a subagent says.
	Parent string `json:"parent_tool_use_id"`

	// user and assistant
	Message  message    `json:"message"`
	IsReplay bool       `json:"isReplay"`
	Error    string     `json:"error"`
	Origin   origin     `json:"origin"`
	Report   toolReport `json:"tool_use_result"`

	// stream_event
	Event struct {
		Type    string  `json:"type"`
		Message message `json:"message"`
		Delta   block   `json:"delta"`
		Usage   usage   `json:"usage"`
	} `json:"event"`

	// command_lifecycle
	Command string `json:"command_uuid"`
	State   string `json:"state"`

	// system
	Model        string           `json:"model"`
	Tasks        []backgroundTask `json:"tasks"`
	Task         string           `json:"task_id"`
	Status       string           `json:"status"`
	Content      string           `json:"content"`
	WrittenAt    string           `json:"written_at"`
	CompactError string           `json:"compact_error"`
	Compaction   struct {
		TokensAfter int64 `json:"post_tokens"`
	} `json:"compact_metadata"`

	// system, of subtype api_retry
	Attempt     int     `json:"attempt"`
	ErrorStatus int     `json:"error_status"`
	RetryDelay  float64 `json:"retry_delay_ms"`
	UsageLimit  struct {
		ResetsAt int64 `json:"resets_at"`
	} `json:"usage_limit"`

	// rate_limit_event
	Limit quota `json:"rate_limit_info"`

	// result
	Result   string                `json:"result"`
	IsError  bool                  `json:"is_error"`
	Steps    int                   `json:"num_turns"`
	Errors   []string              `json:"errors"`
	Terminal string                `json:"terminal_reason"`
	Models   map[string]modelUsage `json:"modelUsage"`

	// control_request, control_cancel_request and control_response
	RequestID string          `json:"request_id"`
	Request   json.RawMessage `json:"request"`
	Response  response        `json:"response"`
}

type backgroundTask struct {
	// Ambient is true of Claude Code's own housekeeping.
	Ambient bool `json:"ambient"`
}

// origin says who gave an input. Claude Code sets it, so no text can forge it.
type origin struct {
	Kind string `json:"kind"`
}

const (
	noticeOrigin       = "task-notification"
	continuationOrigin = "auto-continuation"
	// syntheticModel marks what Claude Code says in the assistant's place.
	syntheticModel   = "<synthetic>"
	stopHookFeedback = "Stop hook feedback:"
)

// hookRefusal reads Claude Code's note that a hook has blocked a prompt. The hook may have had the prompt left out.
func hookRefusal(note string) (reason, prompt string, ok bool) {
	rest, ok := strings.CutPrefix(note, "UserPromptSubmit operation blocked by hook:")
	reason, prompt, _ = strings.Cut(rest, "\n\nOriginal prompt: ")
	return strings.TrimSpace(reason), prompt, ok
}

// response is Claude Code's answer to a control request of ours.
type response struct {
	RequestID string `json:"request_id"`
	Error     string `json:"error"`
	Body      struct {
		// initialize
		Mode    string  `json:"current_permission_mode"`
		Account account `json:"account"`
		// get_settings
		Settings struct {
			Permissions struct {
				Mode string   `json:"defaultMode"`
				Ask  []string `json:"ask"`
			} `json:"permissions"`
		} `json:"effective"`
	} `json:"response"`
}

// message is a Messages API message.
type message struct {
	ID         string  `json:"id,omitempty"`
	Role       string  `json:"role"`
	Model      string  `json:"model,omitempty"`
	Content    content `json:"content"`
	StopReason string  `json:"stop_reason,omitempty"`
	Usage      usage   `json:"usage,omitzero"`
}

type block struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Thinking string `json:"thinking,omitempty"`
	Source   source `json:"source,omitzero"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string  `json:"tool_use_id,omitempty"`
	Content   content `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

// content is a list of blocks, which the wire may shorten to one string.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	*c = harness.Parse[[]block](data)
	return nil
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

type usage struct {
	Input        int64 `json:"input_tokens"`
	CacheRead    int64 `json:"cache_read_input_tokens"`
	CacheWritten int64 `json:"cache_creation_input_tokens"`
	Output       int64 `json:"output_tokens"`
}

func (u usage) tokens() bus.Tokens {
	return bus.Tokens{Input: u.Input + u.CacheRead + u.CacheWritten, Output: u.Output}
}

// toolCalls remembers the calls that have no result yet, since a result does not name its tool.
type toolCalls map[string]bus.Tool

// output maps a block of the assistant's, a delta of one, or a tool's result.
func (calls toolCalls) output(b block) (bus.Output, bool) {
	switch b.Type {
	case "text", "text_delta":
		return bus.Output{Kind: bus.TextDelta, Text: b.Text}, b.Text != ""
	case "thinking", "thinking_delta":
		return bus.Output{Kind: bus.ThinkingDelta, Text: b.Thinking}, b.Thinking != ""
	case "tool_use":
		call := bus.Tool{ID: b.ID, Name: b.Name, Input: b.Input}
		calls[b.ID] = call
		return bus.Output{Kind: bus.ToolStarted, Tool: &call}, true
	case "tool_result":
		tool := &bus.Tool{ID: b.ToolUseID, Name: calls[b.ToolUseID].Name, Output: b.Content.text(), Failed: b.IsError}
		delete(calls, b.ToolUseID)
		return bus.Output{Kind: bus.ToolEnded, Tool: tool}, true
	}
	return bus.Output{}, false
}

// command is a line of Claude Code's stream-json input.
type command struct {
	Type string `json:"type"`

	UUID    string   `json:"uuid,omitempty"`
	Message *message `json:"message,omitempty"`
	// Literal keeps "/clear" from running and "@file" from being attached.
	Literal bool `json:"client_composed,omitempty"`

	RequestID string   `json:"request_id,omitempty"`
	Request   *control `json:"request,omitempty"`
	Response  *reply   `json:"response,omitempty"`
}

type control struct {
	Subtype      string                 `json:"subtype"`
	CancelQueued bool                   `json:"cancel_queued,omitempty"`
	Hooks        map[string][]callbacks `json:"hooks,omitempty"`
	Mode         string                 `json:"mode,omitempty"`
}

// callbacks has Claude Code put a hook's input to us as a control request.
type callbacks struct {
	IDs     []string `json:"hookCallbackIds"`
	Seconds int      `json:"timeout"`
}

// hookCall is such a request.
type hookCall struct {
	Input struct {
		Prompt   string `json:"prompt"`
		Subagent string `json:"agent_id"`
	} `json:"input"`
}

type reply struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Body      json.RawMessage `json:"response,omitempty"`
	Error     string          `json:"error,omitempty"`
}
