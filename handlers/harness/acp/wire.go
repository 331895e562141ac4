package acp

import (
	"encoding/json"
	"errors"
	"strings"

	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// The protocol's error codes.
const (
	authRequired = -32000
	notFound     = -32002
)

const protocolVersion = 1

type initializeParams struct {
	Version int `json:"protocolVersion"`
	// With no capabilities on our side, the agent runs its tools itself.
	Capabilities jsonrpc.Empty `json:"clientCapabilities"`
}

type initializeResult struct {
	ProtocolVersion   int
	AgentInfo         struct{ Name string }
	AgentCapabilities struct {
		LoadSession         bool
		PromptCapabilities  struct{ Image bool }
		SessionCapabilities struct{ List *jsonrpc.Empty }
	}
}

type sessionParams struct {
	ID      string      `json:"sessionId,omitempty"`
	Cwd     string      `json:"cwd"`
	Servers []mcpServer `json:"mcpServers"`
}

type mcpServer struct {
	Name    string     `json:"name"`
	Command string     `json:"command"`
	Args    []string   `json:"args"`
	Env     []variable `json:"env"`
}

type variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type sessionResult struct {
	SessionID     string
	Models        struct{ CurrentModelID string }
	ConfigOptions []struct {
		ID, Category string
		CurrentValue json.RawMessage
	}
}

// params are those of the calls on an open session.
type params struct {
	Session string        `json:"sessionId,omitempty"`
	Prompt  []stdio.Block `json:"prompt,omitempty"`
	Model   string        `json:"modelId,omitempty"`
	Option  string        `json:"configId,omitempty"`
	Value   string        `json:"value,omitempty"`
	Cursor  string        `json:"cursor,omitempty"`
}

type promptResult struct {
	StopReason string
	Usage      struct{ InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens, TotalTokens int64 }
}

// update is a session/update, or the tool call of a permission request.
type update struct {
	SessionUpdate, MessageID string
	// Content is one block in a chunk, and a list in a tool call.
	Content json.RawMessage

	ToolCallID, Title, Kind, Status string
	RawInput                        json.RawMessage

	Used, Size int64
	Cost       struct {
		Amount   float64
		Currency string
	}

	Meta struct {
		Retry, Reset bool // Gemini starts its reply again
		Gemini       struct {
			MCP struct {
				Server string `json:"server_name"`
			}
		} `json:"gemini-cli"`
	} `json:"_meta"`
}

func (u update) text() string { return harness.Parse[stdio.Block](u.Content).Text }

func (u update) toolOutput() string {
	var texts []string
	for _, item := range harness.Parse[[]struct{ Content stdio.Block }](u.Content) {
		texts = append(texts, item.Content.Text)
	}
	return strings.Join(texts, "\n")
}

type permissionParams struct {
	ToolCall update
	Options  []struct{ OptionID, Kind string }
}

type permissionResult struct {
	Outcome outcome `json:"outcome"`
}

type outcome struct {
	Outcome string `json:"outcome"`
	Option  string `json:"optionId,omitempty"`
}

// refusal gives the agent's own error, or an empty one.
func refusal(err error) *jsonrpc.Error {
	if refused, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return refused
	}
	return &jsonrpc.Error{}
}

// explain adds the details that agents put behind "Internal error".
func explain(err error) string {
	return strings.TrimSuffix(err.Error()+": "+harness.Parse[struct{ Details string }](refusal(err).Data).Details, ": ")
}
