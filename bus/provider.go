package bus

import "time"

// The events of the provider API, with the field of ProviderFact that each sets.
const (
	TenantCreated      EventType = "provider.tenant"     // Tenant
	AgentGranted       EventType = "provider.granted"    // Grant
	TenantTurnAccepted EventType = "provider.turn"       // Turn
	TenantTurnAsked    EventType = "provider.turn_asked" // Turn, with Asked
	TenantTurnEnded    EventType = "provider.turn_ended" // Turn, with End
)

// ProviderFact is the payload of a provider event.
type ProviderFact struct {
	Tenant string      `json:"tenant,omitempty"`
	Grant  *Grant      `json:"grant,omitempty"`
	Turn   *TenantTurn `json:"turn,omitempty"`
}

// Grant says that an agent is a tenant's. An agent has at most one.
type Grant struct {
	Tenant string `json:"tenant"`
	// Name is what the tenant calls the agent, for as long as the machine calls it Listed.
	// They differ if the name was taken outside the tenant.
	Name   string `json:"name"`
	Listed string `json:"listed"`
}

// TenantAgent is an agent as its tenant knows it.
type TenantAgent struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

// TenantTurn is a turn that a tenant asked for. Its output is in TURNS.
type TenantTurn struct {
	Tenant  string `json:"tenant"`
	ID      string `json:"id"` // the tenant's own
	Mailbox string `json:"mailbox"`
	Input   string `json:"input,omitempty"` // the id of its Input
	// Digest stands for its text and attachments, so that a retry can be told from another message.
	Digest string `json:"digest,omitempty"`
	After  uint64 `json:"after,omitempty"` // all its output is numbered above this

	Asked *Asked  `json:"asked,omitempty"`
	End   *Ending `json:"end,omitempty"`
}

// Asked is the last request that a tenant was shown.
type Asked struct {
	Approval string       `json:"approval"`
	Kind     ApprovalKind `json:"kind"`
	Seq      uint64       `json:"seq"`  // of the output that raised it
	Turn     string       `json:"turn"` // the runtime's id for the turn
	// Answer is a digest of the tenant's answer, once the harness has that.
	Answer string `json:"answer,omitempty"`
}

// Ending is how a TenantTurn ended.
type Ending struct {
	Status  TurnStatus `json:"status"`
	Error   string     `json:"error,omitempty"`
	Through uint64     `json:"through,omitempty"` // no output of it is numbered above this
	Recap   *Recap     `json:"recap,omitempty"`   // of a completed turn
	// Unsupported marks a turn that failed, at At, for an attachment which the agent cannot read.
	Unsupported bool      `json:"unsupported,omitempty"`
	At          time.Time `json:"at,omitzero"`
}

// Recap is a completed turn in short.
type Recap struct {
	Turn     string    `json:"turn"`                // the runtime's id for it
	TenantID string    `json:"tenant_id,omitempty"` // the tenant's, if the tenant asked for it
	At       time.Time `json:"at"`                  // when it ended
	Headline string    `json:"headline,omitempty"`
	Text     string    `json:"text,omitempty"`
}
