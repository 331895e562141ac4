package commands

import (
	"cmp"
	"strings"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/projections"
)

// spawner decides spawns.
type spawner struct {
	findHarness func(string) (harness.Harness, error)
}

func (sp spawner) plan(s situation, cmd bus.Spawn) (d decision[bus.SpawnPlan], err error) {
	_, plan, err := sp.check(s, cmd)
	return decision[bus.SpawnPlan]{reply: always(plan)}, err
}

// check gives who spawns and what, or says why that cannot be.
func (sp spawner) check(s situation, cmd bus.Spawn) (by projections.Mailbox, plan bus.SpawnPlan, err error) {
	if by, err = s.Acting(s.caller, ""); err != nil {
		return by, plan, err
	}
	if cmd.Task != "" || !by.Plain() {
		if err := checkSend(bus.Send{To: "the worker", Body: cmd.Task, ID: cmd.ID, Source: cmd.Source}); err != nil {
			return by, plan, err
		}
	}
	plan.Agent, err = sp.agentOf(s, by, cmd)
	if err != nil {
		return by, plan, err
	}
	if twin, found := s.AgentNamed(plan.Agent.Name); found && isTwin(s, by, twin, plan.Agent, cmd) {
		return by, bus.SpawnPlan{Agent: *twin.Agent, Exists: true}, nil
	} else if found && s.IsParent(by, twin) {
		return by, plan, bus.Errorf(bus.Invalid, "%s is your worker already; give it a further task with an ask, or choose another name", twin.Name())
	}
	plan.Agent.Name, err = freeName(s, plan.Agent.Name, "")
	if err != nil {
		return by, plan, err
	}
	worker := projections.Mailbox{Agent: &plan.Agent}
	if err := s.may(by, authority.Spawn, authority.Target{MaxDepth: s.config.MaxDepth}); err != nil {
		return by, plan, err
	}
	if s.may(by, authority.Employ, authority.Target{Mailbox: worker}) != nil {
		plan.Question = consentQuestion(s, by, worker, cmd.Task)
	}
	return by, plan, nil
}

// agentOf gives the agent that a spawn describes. A worker takes from its parent what the spawn leaves open.
func (sp spawner) agentOf(s situation, by projections.Mailbox, cmd bus.Spawn) (agent bus.Agent, err error) {
	if cmd.Settings != nil || cmd.Base != "" {
		if err := s.may(by, authority.ChooseSettings, authority.Target{}); err != nil {
			return agent, err
		}
		agent = ownersAgent(*cmp.Or(cmd.Settings, &bus.Agent{}))
	}
	agent.Name, err = bus.CleanName(cmd.Name)
	if err != nil {
		return agent, err
	}
	agent.Harness, agent.Model, agent.Unattended = cmp.Or(cmd.Harness, by.Harness()), cmd.Model, cmd.Unattended
	h, err := sp.findHarness(agent.Harness)
	switch {
	case by.Plain() && (agent.Harness == "" || cmd.Settings == nil):
		return agent, bus.Errorf(bus.Invalid, "outside a session there is no parent to take a harness and a directory from; run `supercode agent spawn NAME TASK --harness H`")
	case err != nil:
		return agent, bus.Errorf(bus.Invalid, "%v", err)
	case strings.HasPrefix(agent.Model, "-"):
		return agent, bus.Errorf(bus.Invalid, "%q is no model's name", agent.Model)
	case by.Plain():
		return checkAgent(agent, sp.findHarness)
	}
	agent.Parent, agent.Slots, agent.Cwd = by.ID, s.config.MaxWorkers, by.Session.Cwd
	agent.TerminalMode = !by.Hosted()
	if by.Hosted() {
		agent.Cwd, agent.TerminalMode, agent.Fallback = by.Agent.Cwd, by.Agent.TerminalMode, by.Agent.Fallback
		if info := h.Info(); info.Name == by.Agent.Harness {
			agent.Model = cmp.Or(agent.Model, by.Agent.Model)
			if info.Program == "" {
				parent, err := s.WithArgs(*by.Agent)
				if err != nil {
					return agent, err
				}
				agent.Args = parent.Args // they are its command
			}
		}
	}
	return checkAgent(agent, sp.findHarness)
}

// ownersAgent leaves out of an agent's settings what only a spawn can give it.
func ownersAgent(agent bus.Agent) bus.Agent {
	agent.Parent, agent.Slots, agent.Unconfirmed, agent.Worktree = "", 0, false, bus.Worktree{}
	return agent
}

// isTwin reports whether an agent came from this very spawn.
func isTwin(s situation, by, twin projections.Mailbox, wanted bus.Agent, cmd bus.Spawn) bool {
	if !twin.Hosted() || twin.Agent.Parent != wanted.Parent || cmd.Task == "" || cmd.Worktree != (twin.Worktree().Dir != "") {
		return false
	}
	_, asked := lastTask(s, by, twin, cmd.Task)
	return asked
}

// lastTask finds the latest ask with that text from one mailbox to another.
func lastTask(s situation, from, to projections.Mailbox, text string) (last projections.Mail, found bool) {
	for m := range s.Each(projections.Received(to.ID)) {
		if !m.Ask || m.Size != len(text) {
			continue
		}
		if sender, _ := s.Mailbox(m.FromMailbox); sender.ID == from.ID && s.Whole(m).Body == text {
			last, found = m, true
		}
	}
	return last, found
}

// record makes the agent and stores its task, in one append. A repeat makes no twin, and asks again only what has failed.
func (sp spawner) record(s situation, prepared bus.PreparedSpawn) (d decision[bus.Spawned], err error) {
	cmd := prepared.Spawn
	by, plan, err := sp.check(s, cmd)
	if err != nil {
		return d, err
	}
	agent := plan.Agent
	d.whole = true
	if !plan.Exists {
		agent.ID, agent.Environment, agent.Cwd, agent.Worktree = s.Unused(agent.Name), prepared.Environment, prepared.Cwd, prepared.Worktree
		agent.Unconfirmed = plan.Question != "" && cmd.Consent != bus.ConsentGiven
		if plan.Question != "" && !agent.Unconfirmed {
			d.events = trustTeam(s, by)
		}
		d.events = append(d.events, agentEvent(bus.AgentCreated, agent))
		if agent.Unconfirmed {
			d.events = append(d.events, consentRequest(agent, plan.Question))
		}
	}
	to := projections.Mailbox{ID: agent.ID, Agent: &agent}
	task, asked := lastTask(s, by, to, cmd.Task)
	if cmd.Task != "" && (!asked || task.State == bus.MailFailed && task.ID != cmd.ID) {
		if _, used := s.Mail(cmd.ID); used {
			return d, bus.Errorf(bus.Invalid, "the id %s is that of another message", cmd.ID)
		}
		stored := firstTask(s, by, to, cmd)
		task.ID, d.events = stored.Message.ID, append(d.events, stored)
	}
	d.reply = func(v *projections.View) bus.Spawned {
		spawned := bus.Spawned{Agent: identityOf(agent.ID)(v), Repeated: plan.Exists}
		if m, found := v.Mail(task.ID); found {
			spawned.Progress = delivery.StatusOf(v, m, bus.Stored).Progress
		}
		spawned.Placement = &bus.Placement{Name: agent.Name, Cwd: agent.Cwd, Branch: agent.Worktree.Branch}
		return spawned
	}
	return d, nil
}

// firstTask stores a spawn's ask, for an agent that is not in the view yet.
func firstTask(s situation, by, to projections.Mailbox, cmd bus.Spawn) bus.Event {
	var none projections.Mail
	m := delivery.Compose(s.View, s.now, by, to, none)
	m.ID = cmp.Or(cmd.ID, m.ID)
	m.Thread, m.Body, m.Mode, m.Ask = m.ID, cmd.Task, bus.AfterTurn, true
	if by.Plain() {
		m.Source = cmd.Source
	}
	origin := delivery.OriginOf(s.View, by, to, none)
	m.Tasks, m.Root, m.Hops = origin.Tasks, origin.Root, origin.Hops
	return delivery.StoredEvent(m, guard(s, by, to, m, none))
}

// recall gives up the tasks that a worker has from its parent. The parent hears of it with its next turn.
func recall(s situation, cmd bus.Recall) (d decision[bus.None], err error) {
	worker, _ := s.Mailbox(cmd.Mailbox)
	l := s.ledger()
	for _, task := range delivery.TasksFromParent(s.View, worker) {
		l.Tell(task, "was given up: "+cmd.Why, false)
		l.Events = append(l.Events, delivery.ReceiptEvent(task, bus.Receipt{State: bus.MailFailed, Reason: cmd.Why, Cancelled: true}))
	}
	return decision[bus.None]{events: l.Events}, nil
}
