package delivery

import (
	"cmp"
	"fmt"
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// The bounds on what one session is given while its model reads none of it. Claude Code keeps 50 unread messages, of all its peers.
const (
	maxOpenAttempts = 256
	maxOpenRelayed  = 40
)

// obstacle is what keeps a stored message from being handed over now. The machine obeys it, and senders are told it.
type obstacle struct {
	reason  string // empty if there is none
	outcome bus.Outcome
	// passing is true if it will clear without anybody's help, or is what the sender asked for.
	passing bool
}

func waiting(passing bool, format string, args ...any) obstacle {
	return obstacle{fmt.Sprintf(format, args...), bus.OutcomeWaiting, passing}
}

// busy reports whether b is in a turn, or its runtime has been given the input that starts one.
func busy(b projections.Mailbox) bool {
	return b.State().InTurn() || b.Running() && slices.ContainsFunc(b.Delivery.Attempts, startsTurn)
}

// occupied is busy, for a terminal too whose turn is about to begin, or whose transcript has yet to show that turn's end.
func occupied(b projections.Mailbox) bool {
	return busy(b) || b.Outside() && (b.Turn != nil || slices.ContainsFunc(b.Delivery.Attempts, startsTurn))
}

func startsTurn(a bus.Attempt) bool {
	return a.Kind != bus.FetchAttempt && !a.Overdue && (a.State == bus.AttemptAccepted || a.State == bus.AttemptBegun && a.Mode != bus.Queue)
}

func (m *machine) busy() bool     { return busy(m.box) }
func (m *machine) occupied() bool { return occupied(m.box) }
func (m *machine) wakes() bool    { return wokenSince(m.view, m.box, m.box.Session.Halted) }

// Busy names the hosted agents that are at work.
func Busy(v *projections.View) (names []string) {
	for _, b := range v.Mailboxes() {
		if b.Running() && (busy(b) || slices.ContainsFunc(b.Delivery.Work, func(w bus.OpenWork) bool { return holdsTask(v, b, w) })) {
			names = append(names, b.Name())
		}
	}
	return names
}

func holdsTask(v *projections.View, b projections.Mailbox, work bus.OpenWork) bool {
	for _, ask := range v.IDs(projections.Asked(b.ID), 0) {
		if work.Kind != bus.RecurringWork && caused(work.Causes, ask) {
			return true
		}
	}
	return false
}

// Needed reports whether a hosted agent that is between turns has an input, a task, a pause, work or a timer for which its process must stay.
func Needed(v *projections.View, b projections.Mailbox) bool {
	return hasUntriedInput(v, b) || v.Count(projections.Asked(b.ID))+len(b.Delivery.Work) > 0 || b.Delivery.Pause.Kind != ""
}

func hasUntriedInput(v *projections.View, b projections.Mailbox) bool {
	for _, id := range v.IDs(projections.Inputs(b.ID), 0) {
		if _, tried := b.Delivery.Carrying(id); !tried {
			return true
		}
	}
	return false
}

// wokenSince reports whether b is owed mail that may start a turn, is later than the event after, and is in no attempt.
func wokenSince(v *projections.View, b projections.Mailbox, after uint64) bool {
	for _, mode := range []bus.Mode{bus.Wake, bus.AfterTurn, bus.Interrupting} {
		for _, id := range v.IDs(projections.Owed(b.ID, mode), after) {
			if a, tried := b.Delivery.Carrying(id); !tried || a.State == bus.AttemptInDoubt {
				return true
			}
		}
	}
	return false
}

// shut says why nothing at all can be handed to b, whether mail or input.
func shut(b projections.Mailbox) obstacle {
	name := b.Name()
	doubted, inDoubt := b.Delivery.Find(inState(bus.AttemptInDoubt))
	_, discarded := b.Delivery.Find(inState(bus.AttemptDiscarded))
	switch {
	case b.Plain():
		return waiting(true, "it waits for %s to read the inbox", name)
	case b.State() == bus.SessionGone:
		return waiting(false, "the session of %s has gone; the mail waits for its return", name)
	case b.Door() == bus.InboxDoor:
		return waiting(false, "no door to %s is open (%s); it waits until the session reads its inbox", name, b.Session.Reason)
	case inDoubt && b.State().Live():
		return waiting(true, "%s; mail waits until %s is idle and its transcript shows what arrived, so that none arrives twice", doubted.Reason, name)
	case discarded, len(b.Delivery.Attempts) >= maxOpenAttempts, len(b.Delivery.Attempts) >= maxOpenRelayed && b.Door() == bus.RelayDoor:
		return waiting(true, "it waits behind earlier mail, which the running turn of %s has not taken", name)
	case !b.Session.Steers && busy(b):
		return waiting(true, "%s is busy and cannot be steered; it waits for the turn to end", name)
	}
	return obstacle{}
}

// closed says why no mail can be handed to b, a pause apart.
func closed(b projections.Mailbox) obstacle {
	if blocked := shut(b); blocked.reason != "" || !occupied(b) {
		return blocked
	}
	switch {
	case b.Full:
		return waiting(true, "the running turn of %s has had as much mail as a model is shown at once; it waits for the turn to end", b.Name())
	case b.Turn != nil && slices.ContainsFunc(b.Delivery.Causes, func(c bus.Cause) bool { return c.Prompt == bus.AnswerPrompt }):
		return waiting(true, "%s is giving its answer to an ask; it waits for that turn to end", b.Name())
	}
	return obstacle{}
}

// obstacleTo says why m cannot be handed to b now.
func obstacleTo(v *projections.View, b projections.Mailbox, m projections.Mail) obstacle {
	if b.Remote != nil {
		return linkObstacle(v, b.Remote.Machine)
	}
	if m.Kind.IsInput() {
		return inputObstacle(b, m)
	}
	if pause := b.Delivery.Pause; pause.Kind != "" && b.State() != bus.SessionGone {
		return waiting(!pause.NeedsOwner, "%s is paused: %s", b.Name(), pause.Reason)
	}
	if blocked := closed(b); blocked.reason != "" {
		return blocked
	}
	return cmp.Or(ownObstacle(v, b, m), teamObstacle(v, b))
}

func inputObstacle(b projections.Mailbox, input projections.Mail) obstacle {
	if blocked := shut(b); blocked.reason != "" || input.Mode != bus.AfterTurn || !occupied(b) {
		return blocked
	}
	return waiting(true, "it waits for the running turn of %s to end", b.Name())
}

// ownObstacle is obstacleTo for a mailbox that is open to mail.
func ownObstacle(v *projections.View, b projections.Mailbox, m projections.Mail) obstacle {
	if !occupied(b) {
		switch wakes := func() bool { return wokenSince(v, b, b.Session.Halted) }; {
		case m.Mode == bus.Queue && !wakes():
			return obstacle{fmt.Sprintf("%s is %s and was left alone; it enters with the next turn", b.Name(), b.State()), bus.NotWoken, true}
		case b.Session.Halted != 0 && !wakes():
			return waiting(false, "the owner stopped %s; it waits for `supercode agent start` or new mail", b.Name())
		}
		return obstacle{}
	}
	if m.Mode == bus.AfterTurn {
		return waiting(true, "it waits for the running turn of %s to end", b.Name())
	}
	for seq, id := range v.IDs(projections.Deferred(b.ID, m.FromMailbox), 0) {
		if _, tried := b.Delivery.Carrying(id); seq > m.Seq {
			break
		} else if !tried {
			return waiting(true, "it keeps its place behind the same sender's earlier mail, which waits for the running turn of %s to end", b.Name())
		}
	}
	return obstacle{}
}

// linkObstacle says why mail cannot be forwarded to a machine now.
func linkObstacle(v *projections.View, machine string) obstacle {
	switch link, linked := v.Link(machine); {
	case !linked:
		return waiting(false, "%s is no longer linked", machine)
	case link.State == bus.Invited:
		return waiting(false, "%s has not joined yet; the mail is waiting here, and is forwarded when it does", machine)
	case link.State == bus.Down:
		return waiting(false, "%s is out of reach; the mail is waiting here, and is forwarded when the link returns", machine)
	}
	return obstacle{}
}
