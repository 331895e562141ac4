package commands

import (
	"errors"

	"supercode/bus"
	"supercode/projections"
)

// action is something that not everybody may do to a target.
type action int

const (
	// spawnWorker makes the target, which need not be in the log yet, a worker of the principal.
	spawnWorker action = iota
	// chooseSettings gives the target settings beyond the arguments of spawn_agent.
	chooseSettings
	// employWorker has the target work for the principal with the freedom that it has.
	employWorker
	// manage reads, interrupts or stops the target.
	manage
	// abandonTask gives up an ask that the target has sent.
	abandonTask
)

// errNeedsConsent is the refusal that a person's yes lifts.
var errNeedsConsent = errors.New("it needs a person's yes")

// may decides whether a principal may do something to a target. Plain mailboxes are all the owner's, who may do anything.
func may(s situation, principal projections.Mailbox, act action, target projections.Mailbox) error {
	if principal.Plain() {
		return nil
	}
	switch act {
	case spawnWorker:
		if _, tenants := s.Grant(principal.ID); tenants {
			return bus.Errorf(bus.Forbidden, "an agent of the provider API cannot spawn workers")
		}
		if len(s.Lineage(principal)) > s.config.MaxDepth {
			return bus.Errorf(bus.Forbidden, "you cannot spawn: the limit on the depth of workers is %d (max_depth in config.toml); do the work yourself", s.config.MaxDepth)
		}
	case chooseSettings:
		return bus.Errorf(bus.Forbidden, "a session may give a worker only a name, a task, a harness, a model, a worktree and unattended; the other settings are the owner's")
	case employWorker:
		if target.Freedom() > principal.Freedom() && !s.RootOf(principal).Trusted {
			return errNeedsConsent
		}
	case manage:
		if !s.IsParent(principal, target) {
			return bus.Errorf(bus.Forbidden, "%s is not your worker, so only the owner may do this; ask your user to run it in their own terminal", target.Name())
		}
	case abandonTask:
		if principal.ID != target.ID {
			return bus.Errorf(bus.Forbidden, "that ask of %s is not yours to abandon", target.Name())
		}
	}
	return nil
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
	return decision[bus.Identity]{reply: identityOf(b.ID)}, may(s, by, manage, b)
}
