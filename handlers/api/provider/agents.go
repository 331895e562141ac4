package provider

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/projections"
)

// firstAgent is the name of the agent that a tenant with none gets.
const firstAgent = "Assistant"

type agentParams struct {
	AgentID string `json:"agentId"`
}

type listedAgent struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

type listResult struct {
	Agents []listedAgent `json:"agents"`
}

type createParams struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

type renameParams struct {
	AgentID string `json:"agentId"`
	Name    string `json:"name"`
}

type deleteResult struct {
	Deleted bool `json:"deleted"`
}

func (c *call) list(ctx context.Context, _ bus.None) (result listResult, _ error) {
	agents, err := c.tenant.agents(ctx, c.key)
	for _, agent := range agents {
		result.Agents = append(result.Agents, listedAgent(agent))
	}
	return result, err
}

func (c *call) create(ctx context.Context, p createParams) (bus.TenantAgent, error) {
	return c.tenant.makeAgent(ctx, c.key, p)
}

func (c *call) rename(ctx context.Context, p renameParams) (bus.TenantAgent, error) {
	if _, err := c.agentToChange(p.AgentID); err != nil {
		return bus.TenantAgent{}, err
	}
	name, err := bus.CleanName(p.Name)
	if err != nil {
		return bus.TenantAgent{}, err
	}
	return client.Call(ctx, c.server.Client, bus.RecordTenantAgent, bus.TenantAgentChange{Tenant: c.tenant.name, Agent: bus.Agent{ID: p.AgentID, Name: name}, Rename: true})
}

func (c *call) delete(_ context.Context, p agentParams) (deleteResult, error) {
	c.tenant.roster.Lock()
	defer c.tenant.roster.Unlock()
	agent, err := c.agentToChange(p.AgentID)
	if err != nil {
		return deleteResult{}, err
	}
	all, err := c.tenant.known()
	if err == nil && len(all) == 1 {
		err = faultf(invalidRequest, "%s is your only agent, and there must be one; create another first", agent.Known.Name)
	}
	if err == nil {
		// The roster stays locked until the outcome is known, even if the client hangs up.
		_, err = client.Call(c.server.ctx, c.server.Client, bus.DeleteAgent, bus.Target{Name: agent.Address})
	}
	return deleteResult{Deleted: true}, err
}

// agentToChange is agent for a rename or a delete, where the protocol calls an unknown one an invalid request.
func (c *call) agentToChange(id string) (projections.Owned, error) {
	agent, err := c.tenant.agent(id)
	if bus.CodeOf(err) == bus.NotFound {
		err = faultf(invalidRequest, "%v", err)
	}
	return agent, err
}

// agent finds one of the tenant's own.
func (t *tenant) agent(id string) (projections.Owned, error) {
	if strings.TrimSpace(id) == "" {
		return projections.Owned{}, faultf(invalidRequest, "agentId is missing; agent.list gives the ids")
	}
	return projections.Query(t.server.Store, func(v *projections.View) (projections.Owned, error) { return v.Owned(t.name, id) })
}

func (t *tenant) known() ([]bus.TenantAgent, error) {
	return projections.Query(t.server.Store, func(v *projections.View) (known []bus.TenantAgent, _ error) {
		for _, agent := range v.AllOwned(t.name) {
			known = append(known, agent.Known)
		}
		return known, nil
	})
}

// agents gives the tenant's agents, and makes one if it is new or the owner has deleted them all.
func (t *tenant) agents(ctx context.Context, k *key) ([]bus.TenantAgent, error) {
	t.roster.Lock()
	defer t.roster.Unlock()
	if known, err := t.known(); err != nil || len(known) > 0 {
		return known, err
	}
	first, err := t.makeAgent(ctx, k, createParams{Name: firstAgent})
	return []bus.TenantAgent{first}, err
}

func (t *tenant) makeAgent(ctx context.Context, k *key, p createParams) (made bus.TenantAgent, err error) {
	name, err := bus.CleanName(p.Name)
	if err == nil {
		err = bus.CheckLine("description", bus.OneLine(p.Description), bus.MaxDescription)
	}
	if err != nil {
		return made, err
	}
	// A counted suffix would tell a tenant that somebody else has used the name.
	agent := bus.Agent{ID: cmp.Or(bus.Slug(name), "agent") + "-" + bus.RandomHex(4), Name: name, Description: p.Description, Harness: k.Harness}
	root := t.server.Home.SettingPath(t.server.settings().WorkspaceRoot, t.server.Base.UserHome)
	agent.Cwd = filepath.Join(root, agent.ID)
	if err = os.MkdirAll(root, 0o700); err == nil {
		err = os.Mkdir(agent.Cwd, 0o700)
	}
	if err != nil {
		return made, fmt.Errorf("the agent's directory cannot be made; check provider.workspace_root in config.toml: %w", err)
	}
	// Each agent has a copy, since deleting an agent removes its variables, as revoking a key does.
	variables, err := t.server.Home.Environment(k.Environment)
	if err == nil {
		agent.Environment, err = t.server.Home.SaveEnvironment(variables)
	}
	if err == nil {
		made, err = client.Call(ctx, t.server.Client, bus.RecordTenantAgent, bus.TenantAgentChange{Tenant: t.name, Agent: agent})
	}
	// If the call was cut short, the agent may exist, and need them.
	if err != nil && ctx.Err() == nil {
		_, _ = os.Remove(agent.Cwd), t.server.Home.RemoveEnvironment(agent.Environment)
	}
	return made, err
}
