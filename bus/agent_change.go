package bus

import (
	"strings"
	"time"
)

// AgentHandedOver gives an agent new settings and has it leave its session, with its tasks still open. It has Agent and Handover.
const AgentHandedOver EventType = "agent.handed_over"

// The routes that show and change an agent.
var (
	// ShowAgent gives an agent's settings and work. Only the owner is shown its arguments and the text of its tasks.
	ShowAgent = Route[Target, AgentReport]{Subject: "query.agent"}
	// ChangeAgent changes an agent's settings. With another harness, that is a hand-over.
	ChangeAgent = Route[Change, AgentReport]{Subject: "ctl.agent.change", OwnerOnly: true}
	// CompactAgent has an agent's harness compact its conversation, and waits for that.
	CompactAgent = Route[Target, AgentReport]{Subject: "ctl.agent.compact", OwnerOnly: true}
	// AdoptSession hosts a session whose terminal has been closed.
	AdoptSession = Route[Adoption, AgentReport]{Subject: "ctl.agent.adopt", OwnerOnly: true}

	// RecordChange is ChangeAgent, once no process runs with the settings that it replaces.
	RecordChange = Route[Changing, Observed]{Subject: "record.change"}
	// RecordCompaction logs the attempt to compact a running agent's conversation.
	RecordCompaction = Route[Target, Attempt]{Subject: "record.compaction"}
	// RecordAdoption is AdoptSession, once the session is known to be resumable.
	RecordAdoption = Route[Adoption, Identity]{Subject: "record.adoption"}
	// RecordSetback adds a row to `status`, or replaces the one with its id.
	RecordSetback = Route[Setback, None]{Subject: "record.setback"}
)

// FallbackProblem is an agent at a usage limit that could not be handed over to its fallback.
const FallbackProblem ProblemKind = "fallback"

// Fallback is where an agent goes on at a usage limit: HARNESS or HARNESS:MODEL. Empty means the default of config.toml.
type Fallback string

// NoFallback has an agent wait for the end of a limit, whatever the default.
const NoFallback Fallback = "none"

// Split gives its two parts. A model's own name may have colons.
func (f Fallback) Split() (harness, model string) {
	harness, model, _ = strings.Cut(string(f), ":")
	return strings.TrimSpace(harness), strings.TrimSpace(model)
}

// Change gives new settings to the agent Name. A field that is absent stays as it is.
type Change struct {
	Name string `json:"name"`

	Harness     *string   `json:"harness,omitempty"`
	Cwd         *string   `json:"cwd,omitempty"`
	Model       *string   `json:"model,omitempty"`
	Args        *[]string `json:"args,omitempty"`
	Environment *string   `json:"environment,omitempty"`
	Unattended  *bool     `json:"unattended,omitempty"`

	Description *string   `json:"description,omitempty"`
	AcceptFrom  *[]string `json:"accept_from,omitempty"`
	Fallback    *Fallback `json:"fallback,omitempty"`
	MaxTokens   *int64    `json:"max_tokens,omitempty"`
}

// Apply gives the agent with the change made.
func (c Change) Apply(agent Agent) Agent {
	assign(&agent.Harness, c.Harness)
	assign(&agent.Cwd, c.Cwd)
	assign(&agent.Model, c.Model)
	assign(&agent.Args, c.Args)
	assign(&agent.Environment, c.Environment)
	assign(&agent.Unattended, c.Unattended)
	assign(&agent.Description, c.Description)
	assign(&agent.AcceptFrom, c.AcceptFrom)
	assign(&agent.Fallback, c.Fallback)
	assign(&agent.MaxTokens, c.MaxTokens)
	return agent
}

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// Changing is a Change that has been checked against the machine.
type Changing struct {
	Change Change `json:"change"`
	// Handover, if set, says why the agent leaves its session.
	Handover string `json:"handover,omitempty"`
	// Trial has it refused as it would be, and otherwise logs nothing.
	Trial bool `json:"trial,omitempty"`
}

// Handover is an agent's last move to a new session.
type Handover struct {
	From   string    `json:"from"` // a harness
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
	// Untold is true until the new session's model has read the account of the old one.
	Untold bool `json:"untold,omitempty"`
	// Unfinished is true, for as long, if the old session left a turn for the new one to carry on.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Adoption makes Session the hosted agent Name. Without a Name, it keeps its own.
type Adoption struct {
	Session     string `json:"session"`
	Name        string `json:"name,omitempty"`
	Environment string `json:"environment,omitempty"`
}

// AgentReport is `agent show`.
type AgentReport struct {
	Peer
	Args       []string `json:"args"`
	Unattended bool     `json:"unattended"`
	// Freedom is its level, in words.
	Freedom    string   `json:"freedom,omitempty"`
	AcceptFrom []string `json:"accept_from"`
	Fallback   Fallback `json:"fallback,omitempty"` // its own, or else the default
	// TeamTokens is what it and its workers have used of MaxTokens.
	MaxTokens  int64 `json:"max_tokens,omitempty"`
	TeamTokens int64 `json:"team_tokens,omitempty"`
	// Credential is as in Session.
	Credential string `json:"credential,omitempty"`
	// Variables are the names of those in its Environment.
	Variables   []string   `json:"variables"`
	Environment string     `json:"environment,omitempty"`
	Handover    Handover   `json:"handover,omitzero"`
	Tasks       []OpenTask `json:"tasks"`
	Workers     []string   `json:"workers"`
}

// OpenTask is an ask that its recipient has yet to answer.
type OpenTask struct {
	ID    string    `json:"id"`
	From  string    `json:"from_name"`
	State State     `json:"state"`
	Since time.Time `json:"since"`
	// Text is its subject, or else the start of its body.
	Text string `json:"text,omitempty"`
}
