package bus

import "time"

// The routes of the provider API's keys and tenants.
var (
	// CreateKey makes a key, and its tenant if that is new, and starts the listener.
	CreateKey = Route[KeyRequest, NewKey]{Subject: "cmd.provider.create", OwnerOnly: true}
	// ListKeys gives the keys, oldest first.
	ListKeys = Route[None, []Key]{Subject: "query.provider", OwnerOnly: true}
	// RevokeKeys revokes a key, named by its id or given in full, or all those of a tenant. Their streams end.
	RevokeKeys = Route[Target, []Key]{Subject: "cmd.provider.revoke", OwnerOnly: true}

	// RecordTenant makes a tenant unless it exists, gives it agents, and replies with its name as first spelled.
	RecordTenant = Route[Tenancy, string]{Subject: "record.provider.tenant"}
	// RecordTenantAgent makes or renames a tenant's agent. The caller chooses a new one's ID.
	RecordTenantAgent = Route[TenantAgentChange, TenantAgent]{Subject: "record.provider.agent"}
	// RecordTenantTurn logs a new turn, or else its End, or else its Asked.
	RecordTenantTurn = Route[TenantTurn, None]{Subject: "record.provider.turn"}
)

// KeyRequest asks for a key.
type KeyRequest struct {
	Tenant string   `json:"tenant"`
	Agents []string `json:"agents,omitempty"` // existing agents that become the tenant's
	// Harness and Environment are those of the agents that the key's holder creates.
	Harness     string `json:"harness"`
	Environment string `json:"environment,omitempty"`
}

// Key describes a key. It does not hold the secret.
type Key struct {
	ID      string    `json:"id"`
	Tenant  string    `json:"tenant"`
	Created time.Time `json:"created"`
	Harness string    `json:"harness"`
	Agents  []string  `json:"agents"` // the tenant's, as `who` names them
	URL     string    `json:"url"`
	Problem string    `json:"problem,omitempty"` // why nothing listens
}

// NewKey is the only reply that holds a secret.
type NewKey struct {
	Key
	Secret string `json:"key"`
}

// Tenancy is a tenant and the agents to add to it.
type Tenancy struct {
	Tenant string   `json:"tenant"`
	Agents []string `json:"agents,omitempty"`
	// Keyed lists the tenants that have a key, and so cannot lose an agent to this one.
	Keyed []string `json:"keyed,omitempty"`
}

// TenantAgentChange is a tenant's new agent, or with Rename its agent's new name.
type TenantAgentChange struct {
	Tenant string `json:"tenant"`
	Agent  Agent  `json:"agent"`
	Rename bool   `json:"rename,omitempty"`
}
