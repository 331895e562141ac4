package commands

import (
	"fmt"
	"slices"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/projections"
)

func grantEvent(mailbox string, grant bus.Grant) bus.Event {
	return bus.Event{Type: bus.AgentGranted, Mailbox: mailbox, Provider: &bus.ProviderFact{Grant: &grant}}
}

// recordTenant makes a tenant if it is new, and gives it agents of the owner's.
func recordTenant(s situation, cmd bus.Tenancy) (d decision[string], err error) {
	typed, err := bus.CleanName(cmd.Tenant)
	if err != nil {
		return d, err
	}
	tenant := s.Tenant(typed)
	if tenant == "" {
		tenant = typed
		d.events = []bus.Event{{Type: bus.TenantCreated, Mailbox: projections.SystemMailbox, Provider: &bus.ProviderFact{Tenant: tenant}}}
	}
	for _, name := range cmd.Agents {
		b, err := agentNamed(s, name)
		if err != nil {
			return d, err
		}
		switch grant, _ := s.Grant(b.ID); {
		case !b.Hosted():
			return d, bus.Errorf(bus.Invalid, "%s has no harness that supercode runs, so no app can drive it; make one that has with `supercode agent create NAME --harness H`", b.Name())
		case grant.Tenant == tenant:
			continue
		case slices.Contains(cmd.Keyed, grant.Tenant):
			return d, bus.Errorf(bus.Invalid, "%s belongs to the tenant %s, and tenants share nothing; choose another agent, or revoke that tenant's keys first", b.Name(), grant.Tenant)
		}
		if err := freeInTenant(s, tenant, b.Name(), b.ID); err != nil {
			return d, err
		}
		d.events = append(d.events, grantEvent(b.ID, bus.Grant{Tenant: tenant, Name: b.Name(), Listed: b.Name()}))
	}
	d.reply = always(tenant)
	return d, nil
}

func freeInTenant(s situation, tenant, name, self string) error {
	for _, other := range s.AllOwned(tenant) {
		if other.ID != self && projections.SameName(other.Known.Name, name) {
			return bus.Errorf(bus.Invalid, "an agent named %q exists already; choose another name", other.Known.Name)
		}
	}
	return nil
}

// tenantAgentChanger creates or renames. Nothing that it tells a tenant depends on anybody else's agents.
func tenantAgentChanger(findHarness func(string) (harness.Harness, error)) decider[bus.TenantAgentChange, bus.TenantAgent] {
	return func(s situation, cmd bus.TenantAgentChange) (d decision[bus.TenantAgent], err error) {
		agent, kind := cmd.Agent, bus.AgentCreated
		if cmd.Rename {
			owned, err := s.Owned(cmd.Tenant, agent.ID)
			if err != nil {
				return d, err
			}
			agent, kind = *owned.Agent, bus.AgentChanged
		} else if _, taken := s.Mailbox(agent.ID); taken {
			return d, bus.Errorf(bus.Failed, "the id that was drawn for the agent is taken; try again")
		} else if agent, err = checkAgent(agent, findHarness); err != nil {
			return d, err
		}
		name, err := bus.CleanName(cmd.Agent.Name)
		if err == nil {
			err = freeInTenant(s, cmd.Tenant, name, agent.ID)
		}
		if err != nil {
			return d, err
		}
		agent.Name = name
		for n, suffix := 2, ""; s.NameInUse(agent.Name, agent.ID); n, suffix = n+1, fmt.Sprint(" ", n) {
			agent.Name = fmt.Sprintf("%.36s (%.20s%s)", name, cmd.Tenant, suffix)
		}
		d.events = []bus.Event{agentEvent(kind, agent), grantEvent(agent.ID, bus.Grant{Tenant: cmd.Tenant, Name: name, Listed: agent.Name})}
		d.reply = always(bus.TenantAgent{ID: agent.ID, Name: name, Description: agent.Description})
		return d, nil
	}
}

func recordTenantTurn(s situation, turn bus.TenantTurn) (d decision[bus.None], err error) {
	event := bus.Event{Type: bus.TenantTurnAccepted, Mailbox: turn.Mailbox, Provider: &bus.ProviderFact{Turn: &turn}}
	switch known, found := s.TenantTurn(turn.Tenant, turn.ID); {
	case !found:
	case turn.End != nil && known.End == nil:
		event.Type = bus.TenantTurnEnded
	case turn.End == nil && turn.Asked != nil:
		event.Type = bus.TenantTurnAsked
	default:
		return d, bus.Errorf(bus.Invalid, "the turn %q is recorded already", turn.ID)
	}
	d.events = []bus.Event{event}
	return d, nil
}
