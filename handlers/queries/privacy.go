package queries

import (
	"slices"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/projections"
)

// findOwnMail gives the message with the id that the caller typed, if the caller may read it.
func findOwnMail(v *projections.View, caller bus.Caller, typed string) (projections.Mail, error) {
	m, err := v.FindMail(typed)
	if err == nil {
		err = authority.May(v, authority.Of(v, caller), authority.ReadMail, authority.Target{Mail: m})
	}
	if err != nil {
		return projections.Mail{}, err
	}
	return m, nil
}

func listApprovals(v *projections.View, caller bus.Caller, _ bus.None) ([]bus.Approval, error) {
	who := authority.Of(v, caller)
	return slices.DeleteFunc(v.Approvals(), func(a bus.Approval) bool {
		b, _ := v.Mailbox(a.Mailbox)
		return authority.May(v, who, authority.Observe, authority.Target{Mailbox: b}) != nil
	}), nil
}

// ownProblems keeps the rows about the caller's own mail and sessions, and its workers'.
func ownProblems(v *projections.View, caller bus.Caller, problems []bus.Problem) []bus.Problem {
	who := authority.Of(v, caller)
	if authority.May(v, who, authority.Administer, authority.Target{}) == nil {
		return problems
	}
	return slices.DeleteFunc(problems, func(p bus.Problem) bool {
		agent, _ := v.Resolve(p.Agent)
		mail, _ := v.Mail(p.ID)
		target := authority.Target{Mailbox: agent, Mail: mail}
		return authority.May(v, who, authority.Observe, target) != nil && authority.May(v, who, authority.ReadMail, target) != nil
	})
}
