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
	Message  message `json:"message"`
	IsReplay bool    `json:"isReplay"`
	Error    string  `json:"error"`

	// stream_event
	Event struct {
		Type    string  `json:"type"`
		Message message `json:"message"`
		Delta   block   `json:"delta"`
	} `json:"event"`

	// command_lifecycle
	Command string `json:"command_uuid"`
	State   string `json:"state"`

	// system
	Model   string     `json:"model"`
	Tasks   []struct{} `json:"tasks"`
	Summary string     `json:"summary"`

	// result
	Result   string   `json:"result"`
	IsError  bool     `json:"is_error"`
	Steps    int      `json:"num_turns"`
	Errors   []string `json:"errors"`
	Terminal string   `json:"terminal_reason"`
	Usage    usage    `json:"usage"`

	// control_request, control_cancel_request and control_response
	RequestID string          `json:"request_id"`
	Request   json.RawMessage `json:"request"`
	Response  greeting        `json:"response"`
}

// greeting is the answer to the initialize request.
type greeting struct {
	RequestID string `json:"request_id"`
	Error     string `json:"error"`
	Response  struct {
		Mode    string `json:"current_permission_mode"`
		Account struct {
			Provider    string `json:"apiProvider"`
			TokenSource string `json:"tokenSource"`
			KeySource   string `json:"apiKeySource"`
			Email       string `json:"email"`
		} `json:"account"`
	} `json:"response"`
}

// loggedOut is true only if Claude Code says outright that it has no credential of any kind.
func (g greeting) loggedOut() bool {
	a := g.Response.Account
	return a.Provider == "firstParty" && a.TokenSource == "none" && (a.KeySource == "" || a.KeySource == "none") && a.Email == ""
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

// toolNames remembers the calls that have no result yet, since a result does not name its tool.
type toolNames map[string]string

// output maps a block of the assistant's, a delta of one, or a tool's result.
func (names toolNames) output(b block) (bus.Output, bool) {
	switch b.Type {
	case "text", "text_delta":
		return bus.Output{Kind: bus.TextDelta, Text: b.Text}, b.Text != ""
	case "thinking", "thinking_delta":
		return bus.Output{Kind: bus.ThinkingDelta, Text: b.Thinking}, b.Thinking != ""
	case "tool_use":
		names[b.ID] = b.Name
		return bus.Output{Kind: bus.ToolStarted, Tool: &bus.Tool{ID: b.ID, Name: b.Name, Input: b.Input}}, true
	case "tool_result":
		tool := &bus.Tool{ID: b.ToolUseID, Name: names[b.ToolUseID], Output: b.Content.text(), Failed: b.IsError}
		delete(names, b.ToolUseID)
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
	Subtype      string `json:"subtype"`
	CancelQueued bool   `json:"cancel_queued,omitempty"`
}

type reply struct {
	Subtype   string   `json:"subtype"`
	RequestID string   `json:"request_id"`
	Verdict   *verdict `json:"response,omitempty"`
	Error     string   `json:"error,omitempty"`
}
