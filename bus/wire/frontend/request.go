package frontend

import "encoding/json"

// RequestKind says what Response a Request needs.
type RequestKind string

// The kinds of Request.
const (
	Approval    RequestKind = "approval"
	Elicitation RequestKind = "elicitation"
)

// Request is a harness asking its user.
type Request struct {
	ID      int64       `json:"id"`
	Kind    RequestKind `json:"kind"`
	Payload Asked       `json:"payload"`
}

// Asked is what a Request asks.
type Asked struct {
	Summary string          `json:"summary"`
	Detail  json.RawMessage `json:"detail,omitempty"` // in the harness's own form
}

// RespondParams carries a Response.
type RespondParams struct {
	Response Response `json:"response"`
}

// Response answers a Request: an Approval with Decision, and any other with Action.
type Response struct {
	Kind      RequestKind     `json:"kind"`
	RequestID int64           `json:"request_id"`
	Decision  string          `json:"decision,omitempty"` // allow, allow_for_session or deny
	Action    string          `json:"action,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	Reason    string          `json:"reason,omitempty"` // of a refusal, for the model
}

// The values of Response.Action.
const (
	Accept  = "accept"
	Decline = "decline"
	Cancel  = "cancel"
)
