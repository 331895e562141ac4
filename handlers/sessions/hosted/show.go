package hosted

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/worktree"
	"supercode/handlers/authority"
	"supercode/projections"
)

// shownTasks bounds the tasks of one report.
const shownTasks = 100

func (c *Changer) show(_ context.Context, caller bus.Caller, q bus.Target) (bus.AgentReport, error) {
	b, err := c.agent(q.Name)
	if err != nil {
		return bus.AgentReport{}, err
	}
	return c.report(b.ID, caller)
}

func (c *Changer) report(mailbox string, caller bus.Caller) (bus.AgentReport, error) {
	return projections.Look(c.host.Store, func(v *projections.View) bus.AgentReport {
		b, _ := v.Mailbox(mailbox)
		agent, who := *b.Agent, authority.Of(v, caller)
		env, _ := c.host.Home.Environment(agent.Environment) // `doctor` reports one that cannot be read, and `update` must still work
		report := bus.AgentReport{
			Peer: v.Peer(b), Args: []string{}, Unattended: agent.Unattended, AcceptFrom: append([]string{}, agent.AcceptFrom...),
			Fallback: c.fallbackOf(b), Credential: b.Session.Credential, Handover: b.Handover, Environment: agent.Environment,
			Variables: append([]string{}, slices.Sorted(maps.Keys(env.Variables))...), Tasks: openTasks(v, b, who), Workers: []string{},
		}
		report.MaxTokens, report.TeamTokens = agent.MaxTokens, b.TeamTokens
		if report.Harness != "" {
			report.Repo, report.Branch = worktree.Locate(report.Cwd)
		}
		if !b.Plain() {
			report.Freedom = b.Freedom().String()
		}
		if authority.May(v, who, authority.Administer, authority.Target{}) == nil {
			agent, _ = c.host.Home.WithArgs(agent) // as for its environment
			report.Args = append(report.Args, agent.Args...)
		}
		for _, other := range v.Descendants(b.ID) {
			if v.IsParent(b, other) {
				report.Workers = append(report.Workers, other.Name())
			}
		}
		return report
	})
}

func openTasks(v *projections.View, b projections.Mailbox, who authority.Principal) []bus.OpenTask {
	tasks := []bus.OpenTask{}
	for _, list := range []projections.List{projections.Asked(b.ID), projections.Unread(b.ID), projections.Held(b.ID)} {
		for ask := range v.Each(list) {
			if len(tasks) == shownTasks {
				return tasks
			}
			if !ask.Ask {
				continue
			}
			task := bus.OpenTask{ID: ask.ID, From: ask.FromName, State: ask.State, Since: ask.CreatedAt}
			if authority.May(v, who, authority.ReadText, authority.Target{Mail: ask}) == nil {
				task.Text = cmp.Or(ask.Subject, bus.Clip(strings.TrimSpace(v.Whole(ask).Body), bus.MaxSubject))
			}
			tasks = append(tasks, task)
		}
	}
	return tasks
}
