package authority

import (
	"supercode/bus"
	"supercode/projections"
)

// Principal is who acts. The zero value is a session that supercode does not know, which may do nothing.
type Principal struct {
	owner   bool
	session projections.Mailbox
}

// Owner is the person whose home it is.
var Owner = Principal{owner: true}

// Of gives the principal behind a request.
func Of(v *projections.View, caller bus.Caller) Principal {
	session, recorded := v.SessionOf(caller)
	return Principal{owner: !recorded && !caller.InSession(), session: session}
}

// As gives the principal that acts for a mailbox. Plain mailboxes are all the owner's.
func As(b projections.Mailbox) Principal {
	if b.Plain() {
		return Owner
	}
	return Principal{session: b}
}

// is reports whether p is the session of that mailbox, or was before the session was named.
func (p Principal) is(v *projections.View, mailbox string) bool {
	b, found := v.Mailbox(mailbox)
	return found && b.ID == p.session.ID
}

// heads reports whether p is that mailbox's session, its parent, or a parent further up.
func (p Principal) heads(v *projections.View, mailbox string) bool {
	b, found := v.Mailbox(mailbox)
	if !found {
		return false
	}
	for _, above := range v.Lineage(b) {
		if above.ID == p.session.ID {
			return true
		}
	}
	return false
}
