package bus

import "time"

// PauseKind says why a model is out of reach.
type PauseKind string

// The kinds of pause.
const (
	UsageLimit  PauseKind = "usage_limit"
	Unreachable PauseKind = "unreachable" // overloaded, or not answering
	LoggedOut   PauseKind = "logged_out"
	ContextFull PauseKind = "context_full"
	OverBudget  PauseKind = "over_budget" // its team has used its --max-tokens
)

// Pause is a failure of the model that says nothing about the work.
type Pause struct {
	Kind   PauseKind `json:"kind"`
	Detail string    `json:"detail,omitempty"` // in the harness's own words
	Until  time.Time `json:"until,omitzero"`   // if the harness says
	// SelfResumes is true if the harness tries again by itself.
	SelfResumes bool `json:"self_resumes,omitempty"`
	// Remedy, for LoggedOut, is the command that logs in.
	Remedy string `json:"remedy,omitempty"`
}
