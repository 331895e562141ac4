package commands

import (
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/projections"
)

// recordSession logs what a session is now.
func recordSession(s situation, cmd bus.Sighting) (d decision[bus.Identity], err error) {
	session := cmd.Session
	if session.Harness == "" || session.ID == "" && cmd.Mailbox == "" {
		return d, bus.Errorf(bus.Invalid, "a session needs a harness and an id")
	}
	// A title that is no name cannot be sent to, so the session goes by its directory.
	session.Name, err = bus.CleanName(session.Name)
	if err != nil {
		session.Name = ""
	}
	b, found := s.Mailbox(cmd.Mailbox)
	if cmd.Mailbox != "" && !found {
		return d, bus.Errorf(bus.NotFound, "there is no mailbox %q", cmd.Mailbox)
	}
	if cmd.Mailbox == "" {
		b, found = mailboxOf(s, session)
		switch {
		case !found && !session.State.Live():
			return d, nil
		case !found:
			b.ID = mailboxFor(s, session)
		case b.Running(), !session.State.Live() && b.Session.Process != session.Process:
			// It is our own runtime seen from outside, or a process that the session has left behind.
			return decision[bus.Identity]{reply: identityOf(b.ID)}, nil
		}
	}
	// Whoever opened a hosted agent's terminal knew how, and a survey may not.
	if b.Hosted() && cmd.Mailbox == "" && session.Process.PID != 0 && session.Process == b.Session.Process && !session.Promptless && b.Session.Promptless {
		session.Promptless, session.Sandboxed = true, b.Session.Sandboxed
	}
	if left, moved := sameProcess(s, session); moved && left.ID != b.ID && !left.Running() {
		left.Session.State = bus.SessionGone
		d.events = sessionEvents(s, projections.Mailbox{ID: left.ID}, left.Session)
	}
	d.events = append(d.events, reviewFreedom(s, b, session)...)
	d.events = append(d.events, holdIfFreer(s, b, session)...)
	return decision[bus.Identity]{events: append(d.events, sessionEvents(s, b, session)...), reply: identityOf(b.ID)}, nil
}

// mailboxOf finds the mailbox that a session continues: by its id, by its
// process (through /clear), or by an id that it had before.
func mailboxOf(s situation, session bus.Session) (projections.Mailbox, bool) {
	byID, known := s.BySession(session.Harness, session.ID)
	if known && byID.Session.ID == session.ID {
		return byID, true
	}
	if b, found := sameProcess(s, session); found {
		return b, true
	}
	return byID, known && byID.Agent == nil && !byID.State().Live()
}

func sameProcess(s situation, session bus.Session) (projections.Mailbox, bool) {
	b, found := s.ByProcess(session.Process.PID)
	return b, found && b.Session.Process == session.Process
}

func mailboxFor(s situation, session bus.Session) string {
	return s.Unused(session.Harness + "-" + session.ID[max(0, len(session.ID)-8):])
}

// sessionEvents gives the event that makes session b's, or none if it is that already.
func sessionEvents(s situation, b projections.Mailbox, session bus.Session) []bus.Event {
	was := b.Session
	if was.ID == session.ID && session.Offset == 0 {
		session.Offset = was.Offset
	}
	session.Since, was.Since = time.Time{}, time.Time{}
	if session == was {
		return nil
	}
	session.Since = s.now
	if session.State == was.State {
		session.Since = b.Session.Since
	}
	kind := bus.SessionChanged
	if session.State.Live() && (!was.State.Live() || session.Process != was.Process) {
		kind = bus.SessionRegistered
	}
	return []bus.Event{{Type: kind, Mailbox: b.ID, Session: &session}}
}

// unbound gives a mailbox of its own to a live session that is about to lose its agent.
func unbound(s situation, b projections.Mailbox) []bus.Event {
	if !b.Session.State.Live() || b.Running() {
		return nil
	}
	return sessionEvents(s, projections.Mailbox{ID: mailboxFor(s, b.Session)}, b.Session)
}

// meetCaller records a session that is known only because it called.
func meetCaller(s situation, _ bus.None) (d decision[bus.Identity], err error) {
	if s.IsPresent(s.caller) {
		return d, nil
	}
	// A caller says which session it is in, and nothing about what that session may do.
	told := s.caller.Session
	return recordSession(s, bus.Sighting{Session: bus.Session{
		Harness: told.Harness, ID: told.ID, Name: told.Name, Cwd: told.Cwd, Home: told.Home, Transcript: told.Transcript, Process: told.Process,
		State: bus.SessionIdle, Door: bus.InboxDoor, Reason: "it offers no way in that supercode can find",
	}})
}

// nameSession binds a session to an agent, made if it is new.
func nameSession(s situation, cmd bus.Naming) (d decision[bus.Identity], err error) {
	b, err := sessionToName(s, cmd.Session)
	if err != nil {
		return d, err
	}
	name, err := bus.CleanName(cmd.Name)
	if err != nil {
		return d, err
	}
	agent, exists := s.AgentNamed(name)
	switch {
	case exists && agent.ID == b.ID:
		return decision[bus.Identity]{reply: identityOf(b.ID)}, nil
	case b.Hosted():
		return d, bus.Errorf(bus.Invalid, "%s is a hosted agent; the owner renames it with `supercode agent rename`", b.Name())
	case s.callerMay(authority.Administer, authority.Target{}) != nil && (exists || reserved(s, name, b)):
		return d, bus.Errorf(bus.Forbidden, "the name %q is in use, and taking one over is the owner's; choose another", name)
	case !exists:
		if name, err = freeName(s, name, ""); err != nil {
			return d, err
		}
		agent.ID = s.Unused(name)
		d.events = append(d.events, agentEvent(bus.AgentCreated, bus.Agent{ID: agent.ID, Name: name}))
	case agent.ID == s.Machine().Owner:
		return d, bus.Errorf(bus.Invalid, "%s is your own mailbox; choose another name", name)
	case agent.Running():
		return d, bus.Errorf(bus.Busy, "%s has a hosted session; end it first with `supercode agent stop`", name)
	case agent.Hosted() && agent.Harness() != b.Harness():
		return d, bus.Errorf(bus.Invalid, "%s is a %s agent, and this is a %s session", name, agent.Harness(), b.Harness())
	}
	d.events = append(d.events, holdIfFreer(s, agent, b.Session)...)
	d.events = append(d.events, bus.Event{Type: bus.AgentBound, Mailbox: agent.ID, Former: b.ID})
	return decision[bus.Identity]{events: append(d.events, unbound(s, agent)...), reply: identityOf(agent.ID)}, nil
}

func sessionToName(s situation, typed string) (projections.Mailbox, error) {
	own, inSession := s.SessionOf(s.caller)
	if typed == "" {
		if !inSession {
			return own, bus.Errorf(bus.Invalid, "this is not inside a session; say which to name: supercode name SESSION NAME")
		}
		return own, nil
	}
	b, err := s.Resolve(typed)
	switch {
	case err != nil:
	case b.Session.ID == "":
		err = bus.Errorf(bus.Invalid, "%s has no session; `supercode agent rename` renames an agent", b.Name())
	default:
		err = s.callerMay(authority.Name, authority.Target{Mailbox: b})
	}
	return b, err
}

// reserved reports whether taking name would bring self another live session's mail, or another's rights.
func reserved(s situation, name string, self projections.Mailbox) bool {
	return isOpen(s, name) && !projections.SameName(self.Name(), name) || slices.ContainsFunc(s.Mailboxes(), func(b projections.Mailbox) bool {
		if b.Agent == nil {
			return b.ID != self.ID && projections.SameName(b.Name(), name)
		}
		return slices.ContainsFunc(b.Agent.AcceptFrom, func(accepted string) bool {
			address, _ := bus.ParseAddress(accepted)
			return projections.SameName(address.Name, name)
		})
	})
}
