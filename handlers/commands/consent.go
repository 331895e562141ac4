package commands

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// consentQuestion asks a person whether a worker may have more freedom than its parent. The names and the task are a model's words, so they are quoted.
func consentQuestion(s situation, parent, worker projections.Mailbox, task string) string {
	question := fmt.Sprintf("Let %q, which %s, have a %s worker %q, which %s? A yes also covers all later workers of %q's team, whatever their freedom.",
		parent.Name(), parent.Freedom(), worker.Harness(), worker.Name(), worker.Freedom(), s.RootOf(parent).Name())
	if task != "" {
		question += fmt.Sprintf(" Its task begins: %.300q", task)
	}
	return question
}

func consentRequest(worker bus.Agent, question string) bus.Event {
	number := 100_000_000 + rand.Int64N(900_000_000)
	request, _ := bus.Encode(bus.Placement{Name: worker.Name, Cwd: worker.Cwd, Branch: worker.Worktree.Branch}) // strings always encode
	return bus.Event{Type: bus.ApprovalRaised, Mailbox: worker.ID, Approval: &bus.Approval{
		ID: bus.ApprovalID(strconv.FormatInt(number, 10)), Number: number, Agent: worker.Name, Mailbox: worker.ID,
		Kind: bus.Permission, Consent: true, Summary: question, Request: request,
	}}
}

// reviewFreedom asks for a person's yes when a worker's harness turns out, from its own settings, to give it more freedom than its parent has.
func reviewFreedom(s situation, worker projections.Mailbox, session bus.Session) []bus.Event {
	parent, isWorker := s.ParentOf(worker)
	if !isWorker || worker.Unconfirmed() || session.Freedom() <= worker.Freedom() {
		return nil
	}
	worker.Session = session
	if s.may(parent, authority.Employ, authority.Target{Mailbox: worker}) == nil {
		return nil
	}
	agent := *worker.Agent
	agent.Unconfirmed = true
	request := consentRequest(agent, consentQuestion(s, parent, worker, ""))
	return append([]bus.Event{agentEvent(bus.AgentChanged, agent), request}, delivery.TellParent(s.world(), worker, *request.Approval)...)
}

// trustTeam logs a person's yes for the whole team of member, and lets all its waiting workers begin.
func trustTeam(s situation, member projections.Mailbox) []bus.Event {
	root := s.RootOf(member)
	events := []bus.Event{{Type: bus.TeamTrusted, Mailbox: root.ID}}
	for _, worker := range s.Descendants(root.ID) {
		if !worker.Unconfirmed() {
			continue
		}
		agent := *worker.Agent
		agent.Unconfirmed = false
		events = append(events, agentEvent(bus.AgentChanged, agent))
		for _, approval := range s.ApprovalsOf(worker) {
			if approval.Consent {
				approval.Decision = bus.Allow
				events = append(events, bus.Event{Type: bus.ApprovalClosed, Mailbox: worker.ID, Approval: &approval})
			}
		}
	}
	return events
}

// recordConsent takes the owner's word on a worker's freedom. A no fails its tasks, and leaves the worker for the caller to delete.
func recordConsent(s situation, cmd bus.Verdict) (d decision[bus.Approval], err error) {
	for _, approval := range s.Approvals() {
		if !approval.Consent || approval.ID != bus.ApprovalID(cmd.ID) {
			continue
		}
		worker, _ := s.Mailbox(approval.Mailbox)
		switch cmd.Decision {
		case bus.Allow, bus.AllowForSession:
			d.events = trustTeam(s, worker)
		case bus.Deny:
			l := s.ledger()
			for _, task := range delivery.TasksFromParent(s.View, worker) {
				reason := strings.TrimSuffix("the owner refused a worker with that much freedom: "+cmd.Text, ": ")
				l.Record(task, bus.Receipt{State: bus.MailFailed, Reason: reason, Cancelled: true})
			}
			d.events = l.Events
		default:
			return d, bus.Errorf(bus.Invalid, "a decision is allow, allow_for_session or deny, not %q", cmd.Decision)
		}
		d.reply, d.whole = always(approval), true
		return d, nil
	}
	return d, bus.NoApproval(cmd.ID)
}
