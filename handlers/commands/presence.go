package commands

import (
	"slices"

	"supercode/bus"
	"supercode/projections"
)

func recordHome(s situation, home bus.HarnessHome) (d decision[bus.None], err error) {
	if !s.HasHome(home) {
		d.events = []bus.Event{{Type: bus.HomeNamed, Mailbox: projections.SystemMailbox, Home: &home}}
	}
	return d, nil
}

func recordOffset(s situation, place bus.Place) (d decision[bus.None], err error) {
	if b, _ := s.Mailbox(place.Mailbox); b.Session.ID == place.SessionID && b.Outside() {
		session := b.Session
		session.Offset = place.Offset
		d.events = sessionEvents(s, b, session)
	}
	return d, nil
}

// recordLaunch logs a launch record and binds its session to its agent. A record
// acts once, so no restart repeats a binding that somebody has undone since.
func recordLaunch(s situation, cmd bus.LaunchReport) (d decision[bus.None], err error) {
	launch := cmd.Launch
	if launch.Harness == "" || launch.SessionID == "" || launch.Environment.Agent == "" {
		return d, bus.Errorf(bus.Invalid, "a launch needs a harness, a session id and SUPERCODE_AGENT_ID")
	}
	was, logged := s.Launch(bus.HarnessHome{Harness: launch.Harness, Dir: launch.Home}, launch.SessionID)
	repeated := logged && was.Environment == launch.Environment && !launch.Written.After(was.Written)
	if repeated && (!was.Deferred || len(cmd.Lineage) == 0) {
		return d, nil
	}
	agent, created := launchedAgent(s, launch.Environment.Agent)
	d.events, launch.Deferred = created, false
	switch {
	case !mayBind(s, agent, launch):
	case agent.Session.State.Live() && len(cmd.Lineage) == 0:
		launch.Deferred = true
	case agent.Session.State.Live() && descends(cmd.Lineage, agent.Session):
		// It runs below the agent's own session, from which it has only inherited the variables.
	default:
		d.events = slices.Concat(d.events, binding(s, agent, launch), unbound(s, agent))
	}
	// The record comes last: after a crash it is new again, and whatever is missing is made up.
	d.events = append(d.events, bus.Event{Type: bus.LaunchRecorded, Mailbox: agent.ID, Launch: &launch})
	return d, nil
}

// descends reports whether a process was started by the session, or by the app-server that runs the session's commands.
func descends(lineage []bus.Process, from bus.Session) bool {
	return slices.Contains(lineage[1:], from.Process) || slices.Contains(lineage[1:], from.Guardian)
}

// launchedAgent finds an agent by its id or its name, or gives the event that
// makes it. What can be no agent's name gives the system's mailbox.
func launchedAgent(s situation, named string) (projections.Mailbox, []bus.Event) {
	if b, found := s.Mailbox(named); found && b.ID == named && b.Agent != nil && !b.Deleted {
		return b, nil
	}
	name, _ := bus.CleanName(named)
	if b, found := s.AgentNamed(name); found {
		return b, nil
	}
	name, err := freeName(s, named, "")
	if err != nil {
		return projections.Mailbox{ID: projections.SystemMailbox}, nil
	}
	agent := bus.Agent{ID: s.Unused(name), Name: name}
	return projections.Mailbox{ID: agent.ID, Agent: &agent}, []bus.Event{agentEvent(bus.AgentCreated, agent)}
}

// mayBind reports whether the launch is the latest word on both the agent and the session.
func mayBind(s situation, agent projections.Mailbox, launch bus.Launch) bool {
	overrules := func(b projections.Mailbox) bool { return !b.Running() && !launch.Written.Before(b.Bound) }
	if holder, held := s.BySession(launch.Harness, launch.SessionID); held && holder.Session.ID == launch.SessionID && holder.Agent != nil {
		if holder.ID == agent.ID || !overrules(holder) {
			return false
		}
	}
	return agent.Agent != nil && agent.ID != s.Machine().Owner && overrules(agent) && (!agent.Hosted() || agent.Harness() == launch.Harness)
}

// binding gives the agent the launch's session, which may be one that nobody has seen yet.
func binding(s situation, agent projections.Mailbox, launch bus.Launch) []bus.Event {
	if holder, held := s.BySession(launch.Harness, launch.SessionID); held && (holder.Agent == nil || holder.Session.ID == launch.SessionID) {
		return append(holdIfFreer(s, agent, holder.Session), bus.Event{Type: bus.AgentBound, Mailbox: agent.ID, Former: holder.ID})
	}
	session := bus.Session{Harness: launch.Harness, ID: launch.SessionID, Home: launch.Home, Door: bus.InboxDoor, State: bus.SessionGone, Since: s.now}
	return []bus.Event{{Type: bus.SessionChanged, Mailbox: agent.ID, Session: &session}}
}
