package queries

import (
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// mayRead reports whether the caller is the owner, one of those mailboxes, or a parent of one, however far up.
func mayRead(v *projections.View, caller bus.Caller, parties ...string) bool {
	own, recorded := v.SessionOf(caller)
	if !recorded {
		return !caller.InSession()
	}
	return slices.ContainsFunc(parties, func(id string) bool {
		party, found := v.Mailbox(id)
		return found && slices.ContainsFunc(v.Lineage(party), func(b projections.Mailbox) bool { return b.ID == own.ID })
	})
}

// findOwnMail gives the message with the id that the caller typed, if the caller may read it.
func findOwnMail(v *projections.View, caller bus.Caller, typed string) (projections.Mail, error) {
	m, err := v.FindMail(typed)
	if err == nil && !mayRead(v, caller, m.FromMailbox, m.ToMailbox) {
		return projections.Mail{}, bus.Errorf(bus.Forbidden, "%s is between others; a session reads only its own mail and its workers'", m.ID)
	}
	return m, err
}

func listApprovals(v *projections.View, caller bus.Caller, _ bus.None) ([]bus.Approval, error) {
	return slices.DeleteFunc(v.Approvals(), func(a bus.Approval) bool { return !mayRead(v, caller, a.Mailbox) }), nil
}

// ownProblems keeps the rows about the caller's own mail and sessions, and its workers'.
func ownProblems(v *projections.View, caller bus.Caller, problems []bus.Problem) []bus.Problem {
	if !v.IsSession(caller) {
		return problems
	}
	return slices.DeleteFunc(problems, func(p bus.Problem) bool {
		agent, _ := v.Resolve(p.Agent)
		mail, _ := v.Mail(p.ID)
		return !mayRead(v, caller, agent.ID, mail.FromMailbox, mail.ToMailbox)
	})
}
