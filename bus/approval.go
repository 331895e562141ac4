package bus

import (
	"encoding/json"
	"strings"
	"time"
)

// ApprovalKind says what answer a request needs.
type ApprovalKind string

// The kinds of request that a harness raises.
const (
	Permission ApprovalKind = "approval" // yes or no
	Question   ApprovalKind = "question" // a text
)

// Approval is a harness's request that waits for the owner.
type Approval struct {
	ID      string          `json:"id"` // "a-" and Number
	Number  int64           `json:"number"`
	Agent   string          `json:"agent"` // the agent's name
	Mailbox string          `json:"mailbox"`
	Kind    ApprovalKind    `json:"kind"`
	Summary string          `json:"summary"`
	Request json.RawMessage `json:"request"` // in full, in the harness's own form
	// Questions is how many answers it needs, where that is more than one.
	Questions int       `json:"questions,omitempty"`
	Since     time.Time `json:"since"`
	// File, in an event, names the private file that has all that it asks.
	File string `json:"file,omitempty"`
	// Consent is true if supercode itself asks, for a worker with more freedom than its parent.
	Consent bool `json:"consent,omitempty"`
	// Decision, once it is closed, is the owner's, if they gave one.
	Decision Decision `json:"decision,omitempty"`
}

const approvalPrefix = "a-"

// ApprovalID gives the id of a request from its number, or from its id as somebody typed it.
func ApprovalID(typed string) string {
	return approvalPrefix + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), approvalPrefix)
}

// NoApproval is the refusal of an id for which no request waits.
func NoApproval(id string) error {
	return Errorf(NotFound, "no request %q is waiting; `supercode approvals` lists those that are", id)
}

// Remedy is the command that allows it.
func (a Approval) Remedy() string {
	if a.Kind == Question {
		return "supercode approve " + a.ID + strings.Repeat(" --answer TEXT", max(1, a.Questions))
	}
	return "supercode approve " + a.ID
}
