package bus

// WorkKind says what a turn has left running.
type WorkKind string

// The kinds of work.
const (
	SubagentWork WorkKind = "subagent"
	CommandWork  WorkKind = "command"
	TimerWork    WorkKind = "timer" // it fires once
	// RecurringWork is a timer that repeats, or a watch with no end. It keeps no task open.
	RecurringWork WorkKind = "recurring"
)

// Work is something that a turn began, and that goes on without it.
type Work struct {
	ID   string   `json:"id"` // the harness's own
	Kind WorkKind `json:"kind,omitempty"`
	// Read is true, at its end, if the model knows of that end already, as when it has waited for the work or stopped it.
	Read bool `json:"read,omitempty"`
}
