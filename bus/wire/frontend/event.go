package frontend

// Kind says which fields of a Payload are set. Clients ignore kinds that they do not know.
type Kind string

// The kinds of Event that the protocol defines.
const (
	UserMessage       Kind = "user_message"
	TurnStarted       Kind = "turn_started"
	TextDelta         Kind = "text_delta"
	ToolCallStarted   Kind = "tool_call_started"
	ToolCallCompleted Kind = "tool_call_completed"
	RequestRaised     Kind = "request"
	TurnSucceeded     Kind = "turn_succeeded"
	TurnFailed        Kind = "turn_failed"
	TurnInterrupted   Kind = "turn_interrupted"
	Usage             Kind = "usage"
	// RuntimeDisconnected is final: a client disables its input.
	RuntimeDisconnected Kind = "runtime_disconnected"
)

// The kinds that supercode adds. Its other output, such as thinking_delta, goes by its own name.
const (
	TurnOpening   Kind = "turn_opening"
	RequestClosed Kind = "request_closed"
	InputRefused  Kind = "input_refused"
	// RuntimeStopped says that the process has ended. Input starts another.
	RuntimeStopped Kind = "runtime_stopped"
)

// Event is one frame of the stream.
type Event struct {
	Sequence uint64  `json:"sequence"`
	Kind     Kind    `json:"kind"`
	Payload  Payload `json:"payload"`
}

// Payload is the content of an Event. A field that its kind requires is there even if empty.
type Payload struct {
	Type    Kind     `json:"type"`
	TurnID  string   `json:"turn_id,omitempty"`
	InputID string   `json:"input_id,omitempty"`
	Joins   bool     `json:"joins,omitempty"`
	Text    *string  `json:"text,omitempty"`
	Mail    []string `json:"mail,omitempty"`
	// ByHarness marks a UserMessage that no person wrote.
	ByHarness bool `json:"by_harness,omitempty"`

	ID        string  `json:"id,omitempty"`
	Name      *string `json:"name,omitempty"`
	Arguments string  `json:"arguments,omitempty"`
	Output    *string `json:"output,omitempty"`
	IsError   *bool   `json:"is_error,omitempty"`

	InputTokens  *int64 `json:"input_tokens,omitempty"`
	OutputTokens *int64 `json:"output_tokens,omitempty"`

	Request   *Request `json:"request,omitempty"`
	RequestID int64    `json:"request_id,omitempty"`
	// Reply is the last text of a turn, and Message why a turn, an input or the process came to its end.
	Reply   string `json:"reply,omitempty"`
	Message string `json:"message,omitempty"`
}
