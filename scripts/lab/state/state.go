// Package state makes projections from events that a test states, with no writer and no log.
package state

import (
	"cmp"
	"testing"
	"time"

	"supercode/bus"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

// State is a store that has the owner's mailbox, "owner".
type State struct {
	*projections.Store
	// Events are those applied so far, in order.
	Events []bus.Event
	t      testing.TB
}

// New gives a State that ends with the test.
func New(t testing.TB) *State {
	s := &State{Store: must.Get(projections.Open(t.TempDir()+"/projections", projections.Origin{}))(t), t: t}
	t.Cleanup(func() { must.Pass(t, s.Close()) })
	s.Apply(bus.Event{Type: bus.MachineNamed, Mailbox: "owner", Machine: &bus.Machine{Name: "box", Owner: "owner"}})
	s.Apply(bus.Event{Type: bus.AgentCreated, Mailbox: "owner", Agent: &bus.Agent{ID: "owner", Name: "owner"}})
	return s
}

// Apply commits one event.
func (s *State) Apply(event bus.Event) {
	event.Format, event.At = bus.LogFormat, cmp.Or(event.At, time.Now())
	s.Events = append(s.Events, event)
	tx := s.Begin()
	defer tx.Close()
	must.Pass(s.t, tx.Apply(uint64(len(s.Events)), event))
	must.Pass(s.t, tx.Commit())
}

// Host makes an idle Codex agent whose mailbox is its name and whose session is "s-NAME". It gives a caller inside that session.
func (s *State) Host(agent bus.Agent) bus.Caller {
	agent.ID, agent.Harness = agent.Name, "codex"
	s.Apply(bus.Event{Type: bus.AgentCreated, Mailbox: agent.ID, Agent: &agent})
	session := bus.Session{Harness: agent.Harness, ID: "s-" + agent.ID, Door: bus.RuntimeDoor, State: bus.SessionIdle}
	s.Apply(bus.Event{Type: bus.SessionRegistered, Mailbox: agent.ID, Session: &session})
	return bus.Caller{Session: &session}
}

// Send stores a message between two mailboxes, with a first receipt or nil, and gives its id.
func (s *State) Send(from, to, body string, receipt *bus.Receipt) string {
	id := bus.NewMessageID()
	m := bus.Message{ID: id, Thread: id, FromMailbox: from, FromName: from, ToMailbox: to, ToName: to, Body: body, Mode: bus.Wake, State: bus.Stored}
	if receipt != nil {
		receipt.ID = id
	}
	s.Apply(bus.Event{Type: bus.MailStored, Mailbox: to, Message: &m, Receipt: receipt})
	return id
}
