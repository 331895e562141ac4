package commands

import (
	"cmp"
	"slices"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/projections"
)

func (w *Writer) serveChanges(mux *service.Mux, findHarness func(string) (harness.Harness, error)) {
	serve(w, mux, bus.RecordChange, agentChanger(findHarness))
	serve(w, mux, bus.RecordAdoption, sessionAdopter(findHarness))
	serve(w, mux, bus.RecordCompaction, recordCompaction)
	serve(w, mux, bus.RecordSetback, recordSetback)
}

// agentChanger gives an agent new settings, in its present session or in a new one.
func agentChanger(findHarness func(string) (harness.Harness, error)) decider[bus.Changing, bus.Observed] {
	return func(s situation, cmd bus.Changing) (d decision[bus.Observed], err error) {
		b, err := agentNamed(s, cmd.Change.Name)
		if err != nil {
			return d, err
		}
		agent, err := checkAgent(cmd.Change.Apply(*b.Agent), findHarness)
		if err != nil || cmd.Trial {
			return d, err
		}
		d.whole = true
		if cmd.Handover != "" {
			d.events = delivery.HandOver(s.world(), b, agent, cmd.Handover)
		} else {
			d.events = slices.Concat([]bus.Event{agentEvent(bus.AgentChanged, agent)}, outdatedSession(s, b, agent))
		}
		d.reply = always(bus.Observed{Ended: endedTurns(d.events)})
		d.steps = append(d.steps, func(s situation) []bus.Event {
			if now, _ := s.Mailbox(b.ID); now.Freedom() > b.Freedom() {
				return holdUntrusted(s, now)
			}
			return nil
		})
		return d, nil
	}
}

// outdatedSession drops what a stopped session last reported of the settings that have now changed.
func outdatedSession(s situation, b projections.Mailbox, agent bus.Agent) []bus.Event {
	session, was := b.Session, b.Agent
	if !b.Hosted() || session.ID == "" || session.State.Live() {
		return nil
	}
	if agent.Model != was.Model {
		session.Model = agent.Model
	}
	if agent.Environment != was.Environment {
		session.Credential = ""
	}
	if agent.Freedom() != was.Freedom() {
		session.Promptless, session.Sandboxed = false, false
	}
	return sessionEvents(s, b, session)
}

// sessionAdopter makes a session that has gone a hosted agent.
func sessionAdopter(findHarness func(string) (harness.Harness, error)) decider[bus.Adoption, bus.Identity] {
	return func(s situation, cmd bus.Adoption) (d decision[bus.Identity], err error) {
		b, err := s.Resolve(cmd.Session)
		if err == nil {
			err = b.CheckAdoptable()
		}
		if err != nil {
			return d, err
		}
		var agent bus.Agent
		if b.Agent != nil {
			agent = *b.Agent
		}
		agent.Name, err = freeName(s, cmp.Or(cmd.Name, b.Name()), b.ID)
		if err != nil {
			return d, err
		}
		agent.Harness, agent.Cwd, agent.Environment, agent.TerminalMode = b.Session.Harness, b.Session.Cwd, cmd.Environment, true
		if agent, err = checkAgent(agent, findHarness); err != nil {
			return d, err
		}
		// What its terminal was allowed, it was allowed with its user there.
		session := b.Session
		session.State, session.Reason, session.Door, session.Socket = bus.SessionStopped, "it was adopted", bus.RuntimeDoor, ""
		session.Process, session.Guardian = bus.Process{}, bus.Process{}
		session.Promptless, session.Sandboxed, session.Switchable = false, false, false
		d.events = []bus.Event{agentEvent(bus.AgentChanged, agent)}
		if b.Agent == nil {
			agent.ID = s.Unused(agent.Name)
			d.events = []bus.Event{agentEvent(bus.AgentCreated, agent), {Type: bus.AgentBound, Mailbox: agent.ID, Former: b.ID}}
		}
		b.ID = agent.ID
		d.events, d.whole, d.reply = append(d.events, sessionEvents(s, b, session)...), true, identityOf(agent.ID)
		return d, nil
	}
}

func recordCompaction(s situation, cmd bus.Target) (d decision[bus.Attempt], err error) {
	b, err := agentNamed(s, cmd.Name)
	if err != nil {
		return d, err
	}
	attempt, events, err := delivery.Compact(s.world(), b)
	return decision[bus.Attempt]{events: events, reply: always(attempt)}, err
}

func recordSetback(s situation, setback bus.Setback) (d decision[bus.None], err error) {
	setback.At, setback.Reason = s.now, bus.Clip(setback.Reason, delivery.MaxReason)
	d.events = []bus.Event{{Type: bus.DeliveryChanged, Mailbox: setback.Mailbox, Delivery: &bus.DeliveryFact{Setback: &setback}}}
	return d, nil
}
