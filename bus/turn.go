package bus

import (
	"cmp"
	"encoding/json"
	"time"
)

// TurnStatus is how a turn ended.
type TurnStatus string

// The ways in which a turn ends.
const (
	TurnCompleted   TurnStatus = "completed"
	TurnFailed      TurnStatus = "failed"
	TurnInterrupted TurnStatus = "interrupted"
)

// Turn is one run of a session's model, from an input to its end.
type Turn struct {
	ID     string     `json:"id"`
	Status TurnStatus `json:"status,omitempty"` // empty while it runs
	Text   string     `json:"text,omitempty"`   // the assistant's last text
	Error  string     `json:"error,omitempty"`
	Tokens Tokens     `json:"tokens,omitzero"` // of this turn alone
	// Cost is what the harness says that this turn cost, in millionths of a US dollar.
	Cost int64 `json:"cost_micros,omitempty"`
	// Context is how full the model's window was at the end, if the harness says.
	Context Context `json:"context,omitzero"`
	// Pause is set on a failed turn that its model cut short.
	Pause *Pause `json:"pause,omitempty"`
	// Offset, at the end of a runtime's turn, moves Session.Offset forward.
	Offset int64 `json:"offset,omitempty"`
	// SavedUntil, at the end of a runtime's turn, says that its harness can no longer lose the mail that it had taken by then.
	SavedUntil time.Time `json:"saved_until,omitzero"`
	// ByPerson is true if a person's input, not mail, started it.
	ByPerson bool `json:"by_person,omitempty"`
	// Continues is true if it carries on the last turn, and so has its causes.
	Continues bool `json:"continues,omitempty"`
	// Resumed is true if it is the one retry of a turn that was cut short.
	Resumed bool `json:"resumed,omitempty"`
}

// Context is the use of a model's window, in tokens.
type Context struct {
	Used int64 `json:"used"`
	Size int64 `json:"size"`
}

// OutputKind says which fields of an Output are set.
type OutputKind string

// The harness-neutral vocabulary of a turn's output. A turn is TurnBegan, then
// InputTaken, then anything, then TurnEnded.
const (
	TurnBegan     OutputKind = "turn_started"   // Input, if one input started it
	InputTaken    OutputKind = "user_message"   // Input, Text, Mail; Joins if the turn was already under way
	TurnEngaged   OutputKind = "turn_engaged"   // Input, Joins: follows each InputTaken, or leads a turn that speaks with none
	TextDelta     OutputKind = "text_delta"     // Text
	ThinkingDelta OutputKind = "thinking_delta" // Text, Thought
	ThinkingTitle OutputKind = "thinking_title" // Text, Thought
	ToolStarted   OutputKind = "tool_started"   // Tool
	ToolEnded     OutputKind = "tool_ended"     // Tool
	Compacted     OutputKind = "compacted"      // Text, if there is a summary
	RequestRaised OutputKind = "request"        // Approval
	RequestClosed OutputKind = "request_closed" // Approval
	TokensUsed    OutputKind = "usage"          // Tokens: the turn log puts it before a TurnEnded that has some
	TurnEnded     OutputKind = "turn_ended"     // End
	InputRefused  OutputKind = "input_refused"  // Input, Text: a person's input that will never run, and why
	RuntimeEnded  OutputKind = "runtime_ended"  // Text: why
)

// Output is one step of a turn, as stream TURNS holds it.
type Output struct {
	// Seq numbers an agent's output, rising by one. The turn log assigns it.
	Seq  uint64     `json:"seq,omitempty"`
	Kind OutputKind `json:"kind"`
	At   time.Time  `json:"at"`
	Turn string     `json:"turn,omitempty"`

	Input    string    `json:"input,omitempty"` // the id of an Input
	Joins    bool      `json:"joins,omitempty"`
	Mail     []string  `json:"mail,omitempty"` // the messages that the input carries
	Text     string    `json:"text,omitempty"`
	Thought  string    `json:"thought,omitempty"` // the same for all of one stretch of thinking
	Tool     *Tool     `json:"tool,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
	Tokens   Tokens    `json:"tokens,omitzero"`
	End      *Turn     `json:"end,omitempty"`
	// ByHarness marks an InputTaken that no person wrote, such as a subagent's result, a timer's prompt or a hook's feedback.
	ByHarness bool `json:"by_harness,omitempty"`
}

// Tool is a tool call, or its result.
type Tool struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Title is the harness's own line about the call or the result, if it has one.
	Title  string          `json:"title,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	Output string          `json:"output,omitempty"`
	Failed bool            `json:"failed,omitempty"`
	// Millis is how long it ran, if the runtime could measure that.
	Millis int64 `json:"millis,omitempty"`
}

// About gives what a call's input says of its purpose, and of what it acts on. Either may be empty.
func (t Tool) About() (purpose, object string) {
	var input struct {
		Description, Command, Cmd, Path, FilePath, Pattern, URL, Query string
		File                                                           string `json:"file_path"`
	}
	_ = json.Unmarshal(t.Input, &input) // a field of another type says nothing
	return input.Description, cmp.Or(input.Command, input.Cmd, input.File, input.FilePath, input.Pattern, input.Path, input.URL, input.Query)
}

// Image is an attachment. It goes by file, since it can outgrow a bus message.
type Image struct {
	MediaType string `json:"media_type"`
	Path      string `json:"path"`
	// Temporary has the runtime remove the file once the input is taken or refused.
	Temporary bool `json:"temporary,omitempty"`
}

// Capabilities says what a backend can do.
type Capabilities struct {
	Start     bool `json:"start"`
	Resume    bool `json:"resume"`
	Attach    bool `json:"attach"`
	Input     bool `json:"input"`
	Stream    bool `json:"stream"`
	Interrupt bool `json:"interrupt"`
	Steer     bool `json:"steer"`
	Respond   bool `json:"respond"`
	Images    bool `json:"images"`
}
