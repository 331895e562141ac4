// Package authority decides who may do what. Every route, tool and page asks May, in the daemon.
//
// Provider tenants, frontends and linked machines reach no route. Their credentials select the agents that they can
// name at all, and mail from another machine then comes here as that of a session.
package authority

import (
	"errors"
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// Action is something that not everybody may do. Each names the fields of Target that it reads.
type Action int

// The actions.
const (
	// Administer is whatever is the owner's alone, such as a route that is OwnerOnly.
	Administer Action = iota

	// Observe sees what Mailbox is doing: its turns, usage, approvals and rows of `status`.
	Observe
	// Manage interrupts or stops Mailbox, or reads its output.
	Manage
	// Name gives Mailbox's session a name that nobody has.
	Name

	// Spawn makes a worker, at most MaxDepth below the root of its team.
	Spawn
	// ChooseSettings gives a worker settings beyond the arguments of spawn_agent.
	ChooseSettings
	// Employ has Mailbox, which need not be in the log yet, work for the principal with the freedom that it has.
	Employ

	// Send puts mail, which may be a reply to Mail, before Mailbox's model.
	Send
	// ReadMail sees that Mail exists, and how far it has come.
	ReadMail
	// ReadText sees Mail's subject and body too.
	ReadText
	// Cancel withdraws Mail.
	Cancel
	// Retry tries Mail again.
	Retry
	// Abandon gives up the ask in Mail.
	Abandon
)

// Target is what an action is done to.
type Target struct {
	Mailbox  projections.Mailbox
	Mail     projections.Mail
	MaxDepth int
}

// ErrNeedsConsent is the refusal that a person's yes lifts.
var ErrNeedsConsent = errors.New("it needs a person's yes")

// May decides whether a principal may do something to a target. Its refusal is ErrNeedsConsent, or has the code bus.Forbidden.
func May(v *projections.View, who Principal, act Action, target Target) error {
	if who.owner {
		return nil
	}
	self, b, m := who.session, target.Mailbox, target.Mail
	switch act {
	case Observe:
		return unless(who.heads(v, b.ID), "%s is neither you nor your worker; a session sees only its own work and its workers'", b.Name())
	case Manage:
		return unless(v.IsParent(self, b), "%s is not your worker, so only the owner may do this; ask your user to run it in their own terminal", b.Name())
	case Name:
		return unless(who.is(v, b.ID), "a session may name only itself")
	case Spawn:
		if _, tenants := v.Grant(self.ID); tenants {
			return forbidden("an agent of the provider API cannot spawn workers")
		}
		return unless(self.ID != "" && len(v.Lineage(self)) <= target.MaxDepth,
			"you cannot spawn: the limit on the depth of workers is %d (max_depth in config.toml); do the work yourself", target.MaxDepth)
	case ChooseSettings:
		return forbidden("a session may give a worker only a name, a task, a harness, a model, a worktree and unattended; the other settings are the owner's")
	case Employ:
		if b.Freedom() > self.Freedom() && !v.RootOf(self).Trusted {
			return ErrNeedsConsent
		}
		return nil
	case Send:
		if b.MostFreedom() > self.Freedom() && !invited(v, who, b, m) {
			return ErrNeedsConsent
		}
		return nil
	case ReadMail, ReadText:
		if !who.heads(v, m.FromMailbox) && !who.heads(v, m.ToMailbox) {
			return forbidden("%s is between others; a session reads only its own mail and its workers'", m.ID)
		}
		// Its recipient could otherwise read its way round a hold or a cancellation.
		return unless(act == ReadMail || !who.is(v, m.ToMailbox) || !keptBack(m), "%s is %s, so it cannot be read", m.ID, m.State)
	case Cancel:
		return unless(who.is(v, m.FromMailbox), "%s is not yours to cancel", m.ID)
	case Retry:
		if !who.is(v, m.FromMailbox) {
			return forbidden("%s is not yours to retry", m.ID)
		}
		// A retry must be no way round a guard.
		stopped := slices.ContainsFunc(m.Receipts, func(r bus.Receipt) bool { return r.State == bus.Held || r.Cancelled })
		return unless(!stopped, "%s was held or withdrawn, so only the owner may retry it", m.ID)
	case Abandon:
		return unless(who.is(v, m.FromMailbox), "that ask of %s is not yours to abandon", m.FromName)
	}
	return bus.ErrOwnerOnly
}

// invited reports whether to takes mail from a sender with less freedom. Such mail would otherwise be a way round the
// sender's own prompts or sandbox. parent is what the mail replies to.
func invited(v *projections.View, sender Principal, to projections.Mailbox, parent projections.Mail) bool {
	from := sender.session
	// A worker that has more freedom than its parent does nothing until a person has said yes.
	if from.ID == to.ID || v.IsParent(from, to) || v.IsParent(to, from) {
		return true
	}
	if author, found := v.Mailbox(parent.FromMailbox); found && author.ID == to.ID && parent.ToMailbox == from.ID && worksOn(from, parent) {
		return true
	}
	if slices.ContainsFunc(v.Trusts(), func(trust bus.Trust) bool { return v.Covers(trust, from, to) }) {
		return true
	}
	return to.Agent != nil && slices.ContainsFunc(to.Agent.AcceptFrom, func(name string) bool {
		accepted, err := v.Recipient(name)
		return err == nil && accepted.ID == from.ID
	})
}

// worksOn reports whether a recipient has yet to answer m, or is still at the work that m caused. One
// message must not let it write to a sender with more freedom for ever.
func worksOn(b projections.Mailbox, m projections.Mail) bool {
	return m.State != bus.Answered || b.Turn != nil && b.Turn.ID == m.Turn ||
		slices.ContainsFunc(b.Delivery.Causes, func(c bus.Cause) bool { return slices.Contains(c.Tasks, m.ID) })
}

// keptBack reports whether m is held, or was withdrawn or failed before it arrived.
func keptBack(m projections.Mail) bool {
	arrived := slices.ContainsFunc(m.Receipts, func(r bus.Receipt) bool { return r.State == bus.Delivered })
	return m.State == bus.Held || m.State == bus.MailFailed && !arrived
}

func unless(allowed bool, format string, args ...any) error {
	if allowed {
		return nil
	}
	return forbidden(format, args...)
}

func forbidden(format string, args ...any) error { return bus.Errorf(bus.Forbidden, format, args...) }
