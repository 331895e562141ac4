package commands

import (
	"fmt"
	"time"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/projections"
)

// guard gives the hold on m, or nil if it may go.
func guard(s situation, from, to projections.Mailbox, m bus.Message, parent projections.Mail) *bus.Receipt {
	window := time.Duration(s.config.RateWindow)
	switch {
	case m.Answers && parent.Ask:
		// Its asker is waiting, and the ask itself passed the guards.
		return nil
	case !m.Answers && s.may(from, authority.Send, authority.Target{Mailbox: to, Mail: parent}) != nil:
		return holdUpward(m, from, to)
	case m.Hops > s.config.HopLimit:
		return hold(m, bus.HopGuard, "mail has caused mail %d times with no input from a person", s.config.HopLimit)
	case m.Root != "" && s.Spent(m.Root) >= s.config.TurnLimit:
		return hold(m, bus.TurnGuard, "one input of a person's has caused %d turns", s.config.TurnLimit)
	case m.Ask:
		// It counts as the turn that it gets.
	case from.Remote != nil:
		// Its own machine has counted its rate. Here a backlog arrives all at once.
	case !from.Plain() && s.SentSince(from.ID, to.ID, s.now.Add(-window), s.config.RateLimit) >= s.config.RateLimit:
		return hold(m, bus.RateGuard, "%s has sent %s %d messages within %s", from.Name(), to.Name(), s.config.RateLimit, window)
	}
	return nil
}

func hold(m bus.Message, guard bus.Guard, format string, args ...any) *bus.Receipt {
	reason := fmt.Sprintf(format, args...) + fmt.Sprintf("; the owner can let it go with `supercode message release %s`", m.ID)
	return &bus.Receipt{State: bus.Held, Guard: guard, Reason: reason}
}

func holdUpward(m bus.Message, from, to projections.Mailbox) *bus.Receipt {
	freedom := to.Freedom().String()
	if to.MostFreedom() > to.Freedom() {
		freedom = "can be switched to run without permission prompts"
	}
	held := hold(m, bus.PermissionGuard, "%s %s, and %s %s", to.Name(), freedom, from.Name(), from.Freedom())
	held.Reason += fmt.Sprintf(", or let this sender through for good with `supercode message release %s --always`", m.ID)
	return held
}

// holdIfFreer is holdUntrusted for a mailbox that is about to have that session, if this gives it more freedom.
func holdIfFreer(s situation, b projections.Mailbox, session bus.Session) []bus.Event {
	was := b.MostFreedom()
	b.Session = session
	if b.MostFreedom() <= was {
		return nil
	}
	return holdUntrusted(s, b)
}

// holdUntrusted guards the mail that was stored for to before it turned out to have more freedom.
func holdUntrusted(s situation, to projections.Mailbox) []bus.Event {
	l := s.ledger()
	for m := range s.Each(projections.Unread(to.ID)) {
		from, found := s.Mailbox(m.FromMailbox)
		_, tried := to.Delivery.Carrying(m.ID)
		if found && m.State == bus.Stored && !tried && needsConsent(s, from, to, m) {
			l.Record(m, *holdUpward(m.Message, from, to))
		}
	}
	return l.Events
}

// needsConsent reports whether the permission guard would hold a stored message if it were sent now.
func needsConsent(s situation, from, to projections.Mailbox, m projections.Mail) bool {
	parent, _ := s.Mail(m.InReplyTo)
	return !m.Answers && !m.Released && s.may(from, authority.Send, authority.Target{Mailbox: to, Mail: parent}) != nil
}
