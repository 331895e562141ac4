package projections

import (
	"slices"
	"strings"

	"supercode/bus"
)

const (
	allTenants    key = "Vt"
	allGrants     key = "Vg" // by mailbox
	tenantsAgents key = "Va"
	tenantsTurns  key = "Vu"
	openTurns     key = "Vo" // the tenants' turns that have not ended
	allRecaps     key = "Vr" // by mailbox
	allLastWords  key = "Vw" // by mailbox

	// lastWordsBytes is more than any excerpt shows.
	lastWordsBytes = 16 << 10
)

func tenantTurnKey(tenant, id string) key { return tenantsTurns.and(tenant).and(id) }

func (tx *Tx) applyProvider(event bus.Event) {
	switch fact := event.Provider; event.Type {
	case bus.TenantCreated:
		tx.set(allTenants.and(fold(fact.Tenant)), []byte(fact.Tenant))
	case bus.AgentGranted:
		if former, found := tx.Grant(event.Mailbox); found && former.Tenant != fact.Grant.Tenant {
			tx.remove(tenantsAgents.and(former.Tenant).and(event.Mailbox))
			tx.remove(allRecaps.and(event.Mailbox))
		}
		save(tx, allGrants.and(event.Mailbox), fact.Grant)
		tx.set(tenantsAgents.and(fact.Grant.Tenant).and(event.Mailbox), nil)
	default:
		tx.applyTenantTurn(*fact.Turn)
	}
}

func (tx *Tx) applyTenantTurn(change bus.TenantTurn) {
	k := tenantTurnKey(change.Tenant, change.ID)
	turn, found := load[bus.TenantTurn](tx.View, k)
	switch {
	case !found:
		turn = change
	case change.End != nil:
		turn.End = change.End
	default:
		turn.Asked = change.Asked
	}
	save(tx, k, turn)
	if turn.End == nil {
		save(tx, openTurns+k, turn)
		return
	}
	tx.remove(openTurns + k)
	// Recaps take time, so an earlier turn's can come after a later one's.
	if recap := turn.End.Recap; recap != nil && recap.Text != "" {
		if kept, _ := load[bus.Recap](tx.View, allRecaps.and(turn.Mailbox)); !kept.At.After(recap.At) {
			save(tx, allRecaps.and(turn.Mailbox), recap)
		}
	}
}

// applyToTenant keeps what a tenant needs of its agent's own events.
func (tx *Tx) applyToTenant(event bus.Event) {
	if event.Type != bus.TurnClosed && event.Type != bus.AgentDeleted {
		return
	}
	switch grant, granted := tx.Grant(event.Mailbox); {
	case !granted:
	case event.Type == bus.AgentDeleted:
		tx.remove(tenantsAgents.and(grant.Tenant).and(event.Mailbox))
		for _, table := range []key{allGrants, allRecaps, allLastWords} {
			tx.remove(table.and(event.Mailbox))
		}
	case event.Turn.Status == bus.TurnCompleted && strings.TrimSpace(event.Turn.Text) != "":
		text := bus.Clip(strings.TrimSpace(event.Turn.Text), lastWordsBytes)
		save(tx, allLastWords.and(event.Mailbox), bus.Recap{Turn: event.Turn.ID, At: event.At, Text: text})
	}
}

// Tenant gives a tenant's name as it was first spelled, or "" if there is none such.
func (v *View) Tenant(typed string) string { return v.text(allTenants.and(fold(typed))) }

// Grant says whose an agent is.
func (v *View) Grant(mailbox string) (bus.Grant, bool) {
	return load[bus.Grant](v, allGrants.and(mailbox))
}

// Owned is a tenant's agent.
type Owned struct {
	Mailbox
	Known   bus.TenantAgent
	Address string
}

// Owned finds a tenant's agent. Anybody else's is as unknown as one that does not exist.
func (v *View) Owned(tenant, id string) (Owned, error) {
	grant, granted := v.Grant(id)
	b, found := v.Mailbox(id)
	if !granted || grant.Tenant != tenant || !found || b.Agent == nil {
		return Owned{}, bus.Errorf(bus.NotFound, "there is no agent with the id %.80q; agent.list gives the ids", id)
	}
	known := bus.TenantAgent{ID: b.ID, Name: b.Name(), Description: b.Agent.Description}
	if known.Name == grant.Listed {
		known.Name = grant.Name
	}
	return Owned{Mailbox: b, Known: known, Address: v.Address(b)}, nil
}

// AllOwned gives a tenant's agents, oldest first.
func (v *View) AllOwned(tenant string) []Owned {
	var agents []Owned
	for _, id := range v.fields(tenantsAgents.and(tenant)) {
		if agent, err := v.Owned(tenant, id); err == nil {
			agents = append(agents, agent)
		}
	}
	slices.SortStableFunc(agents, func(a, b Owned) int { return a.Created.Compare(b.Created) })
	return agents
}

// NameInUse reports whether an agent or a session other than self has that name.
func (v *View) NameInUse(name, self string) bool {
	if agent, taken := v.AgentNamed(name); taken && agent.ID != self {
		return true
	}
	return SameName(name, SystemMailbox) || slices.ContainsFunc(v.sessionsNamed(name), func(b Mailbox) bool { return b.ID != self })
}

// TenantTurn finds a turn by its tenant's id for it.
func (v *View) TenantTurn(tenant, id string) (bus.TenantTurn, bool) {
	return load[bus.TenantTurn](v, tenantTurnKey(tenant, id))
}

// OpenTenantTurns gives the tenants' turns that have no End.
func (v *View) OpenTenantTurns() []bus.TenantTurn { return loadAll[bus.TenantTurn](v, openTurns) }

// Recap gives that of a tenant's agent's last completed turn. If none was made, it has only the turn's own Text.
func (v *View) Recap(mailbox string) bus.Recap {
	recap, _ := load[bus.Recap](v, allRecaps.and(mailbox))
	if words, _ := load[bus.Recap](v, allLastWords.and(mailbox)); words.Turn != recap.Turn && words.At.After(recap.At) {
		return words
	}
	return recap
}

// Waits reports whether a request of that agent still waits for its answer.
func (v *View) Waits(mailbox, approval string) bool {
	return v.get(approvalKey(mailbox, approval), func([]byte) {})
}
