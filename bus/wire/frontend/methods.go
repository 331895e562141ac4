package frontend

import "encoding/json"

// None is the params or the result of a method that needs none.
type None struct{}

// Descriptor says what a runtime is, and what this client may do with it.
type Descriptor struct {
	SchemaVersion    int               `json:"schema_version"`
	SessionID        string            `json:"session_id"`
	SourceHarness    string            `json:"source_harness"`
	EmulationProfile *string           `json:"emulation_profile"`
	ActiveModules    []string          `json:"active_modules"`
	Commands         []json.RawMessage `json:"commands"`
	Operations       []json.RawMessage `json:"operations"`
	Model            string            `json:"model"`
	TurnState        string            `json:"turn_state"`
	ConnectionState  string            `json:"connection_state"`
	Actions          Actions           `json:"actions"`
	Display          Display           `json:"display"`
	Extensions       Extensions        `json:"extensions"`
}

// The values of Descriptor.TurnState and Descriptor.ConnectionState.
const (
	TurnIdle     = "idle"
	TurnBusy     = "busy"
	Connected    = "connected"
	ShuttingDown = "shutting_down"
)

// Actions is what a runtime offers, less what the client's permissions rule out.
type Actions struct {
	Submit    bool `json:"submit"`
	Interrupt bool `json:"interrupt"`
	Steer     bool `json:"steer"`
	Respond   bool `json:"respond"`
	Detach    bool `json:"detach"`
	Close     bool `json:"close"`
}

// Display lists the kinds of event that are meant to be shown.
type Display struct {
	EventKinds     []Kind `json:"event_kinds"`
	OpaqueFallback bool   `json:"opaque_fallback"`
}

// Extensions is what a Descriptor has beyond the protocol.
type Extensions struct {
	SessionInput SessionInput `json:"session_input"`
	Supercode    Details      `json:"supercode"`
}

// SessionInput says when a runtime takes input.
type SessionInput struct {
	Joins bool `json:"joins"` // a client may send it while a turn runs
}

// Details is supercode's extension of a Descriptor.
type Details struct {
	Agent  string `json:"agent"`
	TurnID string `json:"turn_id,omitempty"`
	Images bool   `json:"images"`
	// Stopped is true while no process runs. Input starts one.
	Stopped bool `json:"stopped,omitempty"`
}

// MaxHistory is the highest AttachParams.Limit.
const MaxHistory = 10_000

// AttachParams asks for a Snapshot.
type AttachParams struct {
	// Limit bounds the messages of the history.
	Limit *int `json:"limit,omitempty"`
	// AfterSequence makes that the history's cursor, so that the replay has all that follows it. Zero means none.
	AfterSequence uint64 `json:"after_sequence,omitempty"`
}

// Snapshot is a runtime as of SnapshotCursor: History up to HistoryCursor, then Replay.
type Snapshot struct {
	Descriptor      Descriptor `json:"descriptor"`
	History         []Message  `json:"history"`
	HistoryCursor   uint64     `json:"history_cursor"`
	SnapshotCursor  uint64     `json:"snapshot_cursor"`
	Replay          []Event    `json:"replay"`
	PendingRequests []Request  `json:"pending_requests"`
	// HistoryTruncated is true if there is, or was, more before History.
	HistoryTruncated bool `json:"history_truncated"`
}

// Message is a finished message of the conversation.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	Name       string     `json:"name,omitempty"`
	IsError    bool       `json:"is_error,omitempty"`
	Mail       []string   `json:"mail,omitempty"` // the messages whose envelopes are in Content
}

// The values of Message.Role.
const (
	UserRole      = "user"
	AssistantRole = "assistant"
	ToolRole      = "tool"
)

// ToolCall is an assistant's call of a tool.
type ToolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// Function is the tool of a ToolCall, and its input as JSON text.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Prompt is a person's words.
type Prompt struct {
	Prompt    string   `json:"prompt"`
	ImageURLs []string `json:"image_urls,omitempty"`
}

// Accepted is the result of SendInput and of Respond.
type Accepted struct {
	Accepted bool   `json:"accepted"`
	InputID  string `json:"input_id,omitempty"`
	Outcome  string `json:"outcome,omitempty"` // started, steered or waiting
}

// Reply is the last text of the turn that took an input.
type Reply struct {
	Reply   string `json:"reply"`
	InputID string `json:"input_id"`
}

// Queued is the result of Steer.
type Queued struct {
	Queued  bool   `json:"queued"`
	InputID string `json:"input_id"`
}

// InterruptParams may name the one turn to stop, by its turn_id.
type InterruptParams struct {
	ExpectedTurn string `json:"expected_turn,omitempty"`
}

// Interrupted says whether there was a turn to stop.
type Interrupted struct {
	Interrupted bool `json:"interrupted"`
}

// Closed is the result of Close.
type Closed struct {
	Closed bool `json:"closed"`
}

// Lease says who controls a runtime, and who else is there.
type Lease struct {
	Controller *Controller `json:"controller"`
	Observers  []Observer  `json:"observers"`
	TTLMs      int64       `json:"lease_ttl_ms"`
}

// Controller is the holder of a Lease.
type Controller struct {
	ClientID    string `json:"client_id"`
	ExpiresAtMs int64  `json:"expires_at_ms"`
}

// Observer is a client that is attached.
type Observer struct {
	ClientID   string `json:"client_id"`
	LastSeenMs int64  `json:"last_seen_ms"`
}
