package delivery

import (
	"cmp"
	"fmt"
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// maxTasks bounds the asks that one message names as its causes. The nearest are kept.
const maxTasks = 16

// causeOf says why a delivery comes to its recipient's turn. joins is true if the turn has had other input.
func causeOf(v *projections.View, mail projections.Mail, joins bool) bus.Cause {
	cause := bus.Cause{From: mail.FromMailbox, Tasks: slices.Clone(mail.Tasks), Root: cmp.Or(mail.Root, mail.ID), Hops: mail.Hops}
	switch parent, _ := v.Mail(mail.InReplyTo); {
	case mail.Kind == bus.PersonInput:
		return bus.Cause{Person: true, Root: mail.ID}
	case mail.Kind == bus.Prompt:
		cause.From, cause.Prompt = "", mail.Prompt
		return cause
	case mail.Answers && parent.Ask:
		// An ask that gets its answer costs no hop.
		cause.Tasks, cause.Root, cause.Hops, cause.Worked = parent.Tasks, cmp.Or(parent.Root, parent.ID), max(0, parent.Hops-1), parent.CreatedAt
	case mail.Ask:
		cause.Tasks, cause.Ask = append(cause.Tasks, mail.ID), true
	default:
		cause.Reply = joins && mail.Answers
		for ask := range v.Each(projections.Asked(mail.ToMailbox)) {
			if ask.FromMailbox == mail.FromMailbox && !slices.Contains(cause.Tasks, ask.ID) {
				cause.Tasks = append(cause.Tasks, ask.ID)
			}
		}
	}
	// The owner's release is a person's input, so the counts start again.
	if mail.Released {
		cause.Root, cause.Hops = mail.ID, 0
	}
	return cause
}

// Origin is what a new message inherits from the work that sends it.
type Origin struct {
	Tasks []string
	Root  string
	Hops  int
}

// OriginOf gives that of a message from one mailbox to another, in reply to parent if that is set. The Root of a person's own is empty.
func OriginOf(v *projections.View, from, to projections.Mailbox, parent projections.Mail) Origin {
	var causes []bus.Cause
	switch {
	case from.ID == v.Machine().Owner, from.Plain() && parent.ID == "":
		return Origin{Tasks: parent.Tasks}
	case from.Plain():
		causes = []bus.Cause{causeOf(v, parent, false)}
	case parent.State.Unread() && parent.ToMailbox == from.ID:
		causes = append(presentCauses(v, from), causeOf(v, parent, false))
	default:
		causes = presentCauses(v, from)
	}
	// A terminal's turn that nobody follows is its user's.
	origin := Origin{Root: fmt.Sprintf("%s@%d", from.ID, from.Session.Since.UnixMilli())}
	personal := false
	for _, c := range causes {
		origin.Tasks = append(origin.Tasks, c.Tasks...)
		if c.Reply && c.From != to.ID {
			continue
		}
		if c.Root != "" && (c.Person || !personal && c.Hops >= origin.Hops) {
			origin.Root, personal = c.Root, c.Person
		}
		origin.Hops = max(origin.Hops, c.Hops)
	}
	if parent.FromMailbox == to.ID {
		origin.Tasks = append(origin.Tasks, parent.Tasks...)
	}
	origin.Hops++
	origin.Tasks = liveTasks(v, from, origin.Tasks)
	return origin
}

// presentCauses gives those of what a session is doing, which may be ahead of what its conversation has shown.
func presentCauses(v *projections.View, b projections.Mailbox) []bus.Cause {
	var coming []bus.Cause
	for _, a := range b.Delivery.Attempts {
		// A session's events lag, so what it has accepted may be what its model is acting on.
		if a.State != bus.AttemptEntered && (a.State != bus.AttemptAccepted || b.Turn != nil && b.Delivery.Heard) {
			continue
		}
		for _, id := range a.Deliveries {
			mail, _ := v.Mail(id)
			coming = append(coming, causeOf(v, mail, b.Turn != nil))
		}
	}
	if b.Turn != nil {
		return slices.Concat(b.Delivery.Causes, coming)
	}
	if len(coming) > 0 && b.Session.State.InTurn() {
		return coming
	}
	// Outside a turn, it is something that a turn left behind.
	causes := slices.Clone(b.Delivery.Causes)
	for _, work := range b.Delivery.Work {
		causes = append(causes, work.Causes...)
	}
	return causes
}

// liveTasks keeps the asks that are open, and those of b's own whose final text may yet follow.
func liveTasks(v *projections.View, b projections.Mailbox, ids []string) (live []string) {
	for _, id := range slices.Backward(ids) {
		if len(live) == maxTasks || slices.Contains(live, id) {
			continue
		}
		if ask, _ := v.Mail(id); ask.Open() || ask.ToMailbox == b.ID && ask.State == bus.Answered && !ask.FollowedUp {
			live = append(live, id)
		}
	}
	slices.Reverse(live)
	return live
}

// caused reports whether any of the causes is that ask's.
func caused(causes []bus.Cause, ask string) bool {
	return slices.ContainsFunc(causes, func(c bus.Cause) bool { return slices.Contains(c.Tasks, ask) })
}

// foreign gives the causes of a turn that do not belong to an ask: they are neither its asker's own mail,
// nor anything that it caused. Another ask is a task of its own, unless the two came in one turn.
func foreign(v *projections.View, causes []bus.Cause, turn string, ask projections.Mail) []bus.Cause {
	return slices.DeleteFunc(slices.Clone(causes), func(c bus.Cause) bool {
		return c.From == ask.FromMailbox && (!c.Ask || ask.Turn == turn) || slices.Contains(c.Tasks, ask.ID) && !shared(v, c, ask)
	})
}

// shared reports whether a cause that names an ask may as well be about other work of that mailbox. Mail from a
// turn that served several tasks names them all, and has a person's root if the turn served a person too.
func shared(v *projections.View, c bus.Cause, ask projections.Mail) bool {
	if isAnswer := c.From != "" && !c.Worked.IsZero(); isAnswer && c.Root != cmp.Or(ask.Root, ask.ID) {
		return true
	}
	return slices.ContainsFunc(c.Tasks, func(id string) bool {
		if id == ask.ID || slices.Contains(ask.Tasks, id) {
			return false
		}
		other, _ := v.Mail(id)
		return other.ToMailbox == ask.ToMailbox && !slices.Contains(other.Tasks, ask.ID)
	})
}
