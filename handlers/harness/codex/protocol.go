package codex

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// This file is the app-server protocol, which is the same over stdio and a WebSocket.

// initialize shakes hands with an app-server, and gives its home.
func initialize(ctx context.Context, peer *jsonrpc.Peer) (string, error) {
	var params struct {
		Client struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"clientInfo"`
		Capabilities struct {
			Experimental bool     `json:"experimentalApi"`
			OptOut       []string `json:"optOutNotificationMethods"`
		} `json:"capabilities"`
	}
	params.Client.Name, params.Client.Version = "supercode", "1"
	params.Capabilities.Experimental = true // for background terminals
	params.Capabilities.OptOut = []string{"item/commandExecution/outputDelta", "turn/diff/updated", "account/rateLimits/updated"}
	result, err := jsonrpc.Call[struct{ CodexHome string }](ctx, peer, "initialize", params)
	if err != nil {
		return "", err
	}
	return result.CodexHome, jsonrpc.Notify(peer, "initialized", jsonrpc.Empty{})
}

// refused reports whether Codex gave an error with one of these phrases. Its errors share one code.
func refused(err error, phrases ...string) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(refusal.Message, phrase) })
}

// takesNoInput reports whether Codex refused an input because its turn is a compaction or a review.
func takesNoInput(err error) bool { return refused(err, "NotSteerable", "cannot steer") }

type configParams struct {
	Cwd string `json:"cwd,omitempty"`
}

// settings is the part of Codex's effective configuration that concerns us.
type settings struct {
	Provider  string `json:"model_provider"`
	Providers map[string]struct {
		KeyVariable string `json:"env_key"`
	} `json:"model_providers"`
	Sandbox     string                   `json:"sandbox_mode"`
	Permissions string                   `json:"default_permissions"`
	Servers     map[string]jsonrpc.Empty `json:"mcp_servers"`
}

type account struct {
	Account  *jsonrpc.Empty
	Required bool `json:"requiresOpenaiAuth"`
}

// threadParams serves thread/start and thread/resume.
type threadParams struct {
	Thread         string          `json:"threadId,omitempty"`
	ExcludeTurns   bool            `json:"excludeTurns,omitempty"`
	Cwd            string          `json:"cwd,omitempty"`
	Roots          []string        `json:"runtimeWorkspaceRoots,omitempty"`
	Model          string          `json:"model,omitempty"`
	ApprovalPolicy string          `json:"approvalPolicy,omitempty"`
	Reviewer       string          `json:"approvalsReviewer,omitempty"`
	Sandbox        string          `json:"sandbox,omitempty"`
	Instructions   string          `json:"baseInstructions,omitempty"`
	Ephemeral      bool            `json:"ephemeral,omitempty"`
	Environments   []jsonrpc.Empty `json:"environments,omitzero"` // an empty list takes away the machine
	Config         threadConfig    `json:"config,omitempty"`
}

// threadConfig overrides config.toml for one thread, until it is unloaded. Its
// keys are dotted paths; a table given whole would replace what -c has set in it.
type threadConfig map[string]json.RawMessage

type mcpServer struct {
	Command  string            `json:"command"`
	Args     []string          `json:"args,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Inherit  []string          `json:"env_vars,omitempty"`
	Enabled  bool              `json:"enabled"`
	Required bool              `json:"required"` // the thread opens only once the server is ready
	Approval string            `json:"default_tools_approval_mode"`
	OmitFrom []string          `json:"omit_tools_from,omitempty"`
}

type thread struct {
	ID   string
	Path string // of its transcript, which appears with the first turn
}

type threadResult struct {
	Thread     thread
	Model, Cwd string
	policy
}

// policy is a thread's prompts and sandbox.
type policy struct {
	ApprovalPolicy    json.RawMessage // a word, or an object
	ApprovalsReviewer string
	Sandbox           struct{ Type string }
}

const noSandbox = "dangerFullAccess"

// apply gives a session with that policy. It is as in options.promptless and options.sandboxed.
func (p policy) apply(session bus.Session) bus.Session {
	session.Sandboxed = p.Sandbox.Type != noSandbox && (p.ApprovalsReviewer == "" || p.ApprovalsReviewer == "user")
	session.Promptless = string(p.ApprovalPolicy) == `"`+never+`"` || !session.Sandboxed
	return session
}

// target names a thread, and a turn or a process of it.
type target struct {
	Thread  string `json:"threadId"`
	Turn    string `json:"turnId,omitempty"`
	Process string `json:"processId,omitempty"`
}

// inputParams serves turn/start, which steers a busy thread, and turn/steer, which never starts a turn.
type inputParams struct {
	Thread   string `json:"threadId"`
	Expected string `json:"expectedTurnId,omitempty"` // turn/steer only
	ClientID string `json:"clientUserMessageId"`      // comes back in the echo
	Input    []part `json:"input"`
	Trigger  string `json:"turnTrigger,omitempty"` // is stored with the start of the turn
}

func (p inputParams) method() string {
	if p.Expected != "" {
		return "turn/steer"
	}
	return "turn/start"
}

type inputResult struct {
	Turn   turn   // of turn/start
	TurnID string // of turn/steer
}

// part is a piece of a message or of a tool's result.
type part struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	URL  string `json:"url,omitempty"`
}

type parts []part

// UnmarshalJSON also reads a plain string, which is what most results are.
func (p *parts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*p = parts{{Text: harness.Parse[string](data)}}
	} else {
		*p = harness.Parse[[]part](data)
	}
	return nil
}

// UnmarshalJSON also reads a plain string, which is what reasoning holds.
func (p *part) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &p.Text)
	}
	var text struct{ Type, Text string } // an image's URL can be megabytes, and nobody reads it
	err := json.Unmarshal(data, &text)
	p.Type, p.Text = text.Type, text.Text
	return err
}

// text gives a part a line, except where literal has split one.
func (p parts) text() string {
	var text strings.Builder
	for _, part := range p {
		if part.Text != "" && text.Len() > 0 && !strings.HasSuffix(text.String(), sigil) {
			text.WriteByte('\n')
		}
		text.WriteString(part.Text)
	}
	return text.String()
}

type turn struct {
	ID, Status string
	Error      *failure
}

// runningCommand is a command that still runs.
type runningCommand struct{ ItemID, ProcessID string }

type runningCommands struct{ Data []runningCommand }

// notification has the members of every notification that we read.
type notification struct {
	ThreadID, TurnID, ItemID string

	Turn       turn
	Item       item
	Delta      string
	RequestID  json.RawMessage
	TokenUsage struct{ Total, Last usage }
	Error      *failure
	WillRetry  bool
	Run        hookRun
}

// hookRun is one hook's run on one event.
type hookRun struct {
	EventName, Status string
	Entries           []struct{ Kind, Text string }
}

type usage struct{ InputTokens, OutputTokens int64 }
