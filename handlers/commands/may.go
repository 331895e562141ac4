package commands

import (
	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/projections"
)

// may asks whether whoever acts for a mailbox may do something.
func (s situation) may(by projections.Mailbox, act authority.Action, target authority.Target) error {
	return authority.May(s.View, authority.As(by), act, target)
}

// callerMay asks the same of the caller, whose session may be unknown.
func (s situation) callerMay(act authority.Action, target authority.Target) error {
	return authority.May(s.View, authority.Of(s.View, s.caller), act, target)
}

// findManaged resolves an agent that the caller may manage.
func findManaged(s situation, cmd bus.Target) (d decision[bus.Identity], err error) {
	by, err := s.Acting(s.caller, cmd.As)
	if err != nil {
		return d, err
	}
	b, err := s.Resolve(cmd.Name)
	if err != nil {
		return d, err
	}
	return decision[bus.Identity]{reply: identityOf(b.ID)}, s.may(by, authority.Manage, authority.Target{Mailbox: b})
}
