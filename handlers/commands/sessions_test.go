package commands

import (
	"slices"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

func (r *rig) see(id string, pid int, state bus.Activity) bus.Identity {
	return do(r, recordSession, bus.Sighting{Session: bus.Session{
		Harness: "claude-code", ID: id, Cwd: "/src/app", Process: bus.Process{PID: pid, Start: 1}, Door: bus.RelayDoor, Steers: true, State: state,
	}})
}

func TestAnAddressOutlivesClearResumeAndNaming(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	first := r.see("one", 20, bus.SessionIdle)
	r.send(owner, bus.Send{To: "claude-code-app", Body: "by name"})
	r.see("two", 20, bus.SessionIdle)
	r.send(owner, bus.Send{To: first.Address, Body: "after clear"})
	r.see("two", 20, bus.SessionGone)
	if got := r.send(owner, bus.Send{To: first.Address, Body: "while gone"}); got.Reached {
		t.Errorf("mail for a session that has gone was told %+v", got)
	}
	r.see("two", 21, bus.SessionIdle)
	r.see("two", 20, bus.SessionGone)
	do(r, nameSession, bus.Naming{Session: first.Address, Name: "reviewer"})
	r.send(owner, bus.Send{To: first.Address, Body: "after naming"})

	if got := r.bodies(projections.Unread("reviewer")); !slices.Equal(got, []string{"by name", "after clear", "while gone", "after naming"}) {
		t.Errorf("the agent has %q", got)
	}
	peers := ask(r, func(v *projections.View) []bus.Peer { return v.Peers(true) })
	if len(peers) != 2 || peers[1].Name != "reviewer" || peers[1].PID != 21 || peers[1].State != bus.SessionIdle {
		t.Errorf("who: %+v", peers)
	}
}

func TestOnlyTheOwnerGivesANameToAnotherSession(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	first, second := r.see("one", 20, bus.SessionIdle), r.see("two", 21, bus.SessionIdle)
	if _, err := try(r, owner, send, bus.Send{To: "claude-code-app", Body: "x"}); bus.CodeOf(err) != bus.NotFound {
		t.Errorf("an ambiguous name gave %v", err)
	}
	_, err := try(r, bus.Caller{Ancestors: []int{20}}, nameSession, bus.Naming{Name: "reviewer"})
	must.Pass(t, err)
	if _, err := try(r, bus.Caller{Ancestors: []int{21}}, nameSession, bus.Naming{Name: "reviewer"}); bus.CodeOf(err) != bus.Forbidden {
		t.Errorf("a session took a name over: %v", err)
	}
	do(r, nameSession, bus.Naming{Session: second.Address, Name: "reviewer"})
	if got := r.send(owner, bus.Send{To: first.Address, Body: "x"}); got.ToName != "claude-code-app" {
		t.Errorf("the displaced session's address reaches %s", got.ToName)
	}
	if got := r.see("two", 21, bus.SessionBusy); got.ID != "reviewer" {
		t.Errorf("the second session has mailbox %s", got.ID)
	}
}

func TestAnOpenedAgentKeepsItsPermissionGuard(t *testing.T) {
	r := newRig(t, home.DefaultConfig())
	boxed := r.host(bus.Agent{Name: "boxed"}, 11)
	do(r, createAgent, bus.Agent{Name: "free", Harness: "claude-code", Cwd: "/project"})
	session := bus.Session{Harness: "claude-code", ID: "s", Process: bus.Process{PID: 12}, Door: bus.InboxDoor, State: bus.SessionIdle, Promptless: true}
	do(r, recordSession, bus.Sighting{Mailbox: "free", Session: session})
	session.Door, session.Promptless = bus.RelayDoor, false
	do(r, recordSession, bus.Sighting{Session: session})
	if got := r.send(boxed, bus.Send{To: "free", Body: "x"}); got.State != bus.Held {
		t.Errorf("once presence has seen its terminal, a sandboxed agent's mail is %s", got.State)
	}
}
