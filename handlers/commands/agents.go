package commands

import (
	"cmp"
	"path/filepath"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/projections"
)

func agentCreator(findHarness func(string) (harness.Harness, error)) decider[bus.Agent, bus.Identity] {
	return func(s situation, agent bus.Agent) (d decision[bus.Identity], err error) {
		agent.Name, err = freeName(s, agent.Name, "")
		if err != nil {
			return d, err
		}
		if agent, err = checkAgent(ownersAgent(agent), findHarness); err != nil {
			return d, err
		}
		agent.ID = s.Unused(agent.Name)
		return decision[bus.Identity]{events: []bus.Event{agentEvent(bus.AgentCreated, agent)}, reply: identityOf(agent.ID)}, nil
	}
}

func agentEvent(kind bus.EventType, agent bus.Agent) bus.Event {
	return bus.Event{Type: kind, Mailbox: agent.ID, Agent: &agent}
}

// checkAgent gives the agent as it is stored, or says what is wrong with it.
func checkAgent(agent bus.Agent, findHarness func(string) (harness.Harness, error)) (bus.Agent, error) {
	agent.ArgsFile = "" // its freedom follows from its Args, so those are all that it gets
	agent.Description = bus.OneLine(agent.Description)
	err := cmp.Or(
		bus.CheckLine("description", agent.Description, bus.MaxDescription),
		bus.CheckLine("model", agent.Model, bus.MaxSubject),
	)
	for _, name := range agent.AcceptFrom {
		_, wrong := bus.ParseAddress(name)
		err = cmp.Or(err, wrong)
	}
	if err == nil {
		agent.Fallback, err = harness.CheckFallback(agent.Fallback, findHarness)
	}
	if err != nil {
		return agent, err
	}
	if agent.Harness == "" {
		agent.Promptless, agent.Sandboxed = false, false
		if agent.Unattended || agent.Model != "" || agent.Fallback != "" || len(agent.Args) > 0 {
			return agent, bus.Errorf(bus.Invalid, "--model, --unattended, --fallback and arguments need a --harness; without one the agent is a plain mailbox")
		}
		return agent, nil
	}
	h, err := findHarness(agent.Harness)
	if err != nil {
		return agent, bus.Errorf(bus.Invalid, "%v", err)
	}
	info := h.Info()
	switch {
	case agent.MaxTokens < 0:
		return agent, bus.Errorf(bus.Invalid, "--max-tokens cannot be below zero")
	case !filepath.IsAbs(agent.Cwd):
		return agent, bus.Errorf(bus.Invalid, "an agent with a harness needs cwd, an absolute directory")
	case info.Program == "" && len(agent.Args) == 0:
		return agent, bus.Errorf(bus.Invalid, "the %s harness needs its command after --, as in: --harness %[1]s -- my-agent --stdio", info.Name)
	}
	agent.Harness = info.Name
	return info.WithFreedom(agent), nil
}

// freeName gives typed as a name that no agent has, other than the one with the id self.
func freeName(s situation, typed, self string) (string, error) {
	name, err := bus.CleanName(typed)
	if err != nil {
		return "", err
	}
	if other, taken := s.AgentNamed(name); taken && other.ID != self {
		return "", bus.Errorf(bus.Invalid, "an agent named %q exists already; choose another name", other.Name())
	}
	if projections.SameName(name, projections.SystemMailbox) {
		return "", bus.Errorf(bus.Invalid, "%q is the sender of supercode's own notices; choose another name", name)
	}
	return name, nil
}

// agentNamed resolves a name that must be an agent's.
func agentNamed(s situation, typed string) (projections.Mailbox, error) {
	b, err := s.Resolve(typed)
	if err == nil && b.Agent == nil {
		err = bus.Errorf(bus.Invalid, "%s is a session, not an agent; `supercode name` makes it one", b.Name())
	}
	return b, err
}

func renameAgent(s situation, cmd bus.Rename) (d decision[bus.Identity], err error) {
	b, err := agentNamed(s, cmd.Name)
	if err != nil {
		return d, err
	}
	agent := *b.Agent
	agent.Name, err = freeName(s, cmd.To, b.ID)
	return decision[bus.Identity]{events: []bus.Event{agentEvent(bus.AgentChanged, agent)}, reply: identityOf(b.ID)}, err
}

// deleteAgent fails the agent's unread mail and open asks. A session of somebody's own goes on without the name.
func deleteAgent(s situation, cmd bus.Target) (d decision[bus.Identity], err error) {
	b, err := agentNamed(s, cmd.Name)
	if err != nil {
		return d, err
	}
	if b.ID == s.Machine().Owner {
		return d, bus.Errorf(bus.Invalid, "%s is your own mailbox, which cannot be deleted", b.Name())
	}
	l := s.ledger()
	for _, list := range []projections.List{projections.Unread(b.ID), projections.Held(b.ID), projections.Asked(b.ID), projections.Inputs(b.ID)} {
		for m := range s.Each(list) {
			l.Record(m, bus.Receipt{State: bus.MailFailed, Reason: b.Name() + " was deleted"})
		}
	}
	events := append(l.Events, bus.Event{Type: bus.AgentDeleted, Mailbox: b.ID})
	return decision[bus.Identity]{events: append(events, unbound(s, b)...), reply: always(s.Identity(b))}, nil
}

func resetAgent(s situation, cmd bus.Target) (d decision[bus.None], err error) {
	b, err := agentNamed(s, cmd.Name)
	d.events = []bus.Event{{Type: bus.AgentReset, Mailbox: b.ID}}
	return d, err
}
