package delivery

import (
	"fmt"
	"math"
	"slices"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// slotRecheck is how soon a worker that waits its turn notices that a teammate has finished.
const slotRecheck = 200 * time.Millisecond

// teamObstacle says why a worker may not begin a turn now.
func teamObstacle(v *projections.View, b projections.Mailbox) obstacle {
	switch {
	case b.Unconfirmed():
		return waiting(true, "%s has more freedom than its parent, and waits for the owner's yes (`supercode approvals`)", b.Name())
	case b.IsWorker() && !occupied(b) && !isCut(b) && !hasSlot(v, b):
		return waiting(true, "%s waits its turn: %d workers of its team are at work, which is the limit (max_workers in config.toml)", b.Name(), b.Agent.Slots)
	}
	return obstacle{}
}

// waitsForTeam is the machine's side of teamObstacle. A person's own input never waits its turn.
func (m *machine) waitsForTeam() bool {
	switch {
	case m.box.Unconfirmed():
		return true
	case !m.box.IsWorker() || m.hasPersonInput() || firstDue(m.view, m.box) == math.MaxUint64 || teamObstacle(m.view, m.box).reason == "":
		return false
	}
	m.reached(m.now.Add(slotRecheck))
	return true
}

// hasSlot reports whether few enough of b's teammates are in a turn, or have waited longer for one.
func hasSlot(v *projections.View, b projections.Mailbox) bool {
	team := v.Descendants(v.RootOf(b).ID)
	if len(team) <= b.Agent.Slots {
		return true
	}
	own, taken := firstDue(v, b), 0
	for _, other := range team {
		switch {
		case other.ID == b.ID:
		case busy(other):
			// One that waits for an answer would otherwise keep out the very worker that owes it.
			if v.Count(projections.Asking(other.ID)) == 0 {
				taken++
			}
		case !other.Unconfirmed() && other.Delivery.Pause.Kind == "" && other.Delivery.Backoff.Faults == 0 && firstDue(v, other) < own:
			taken++
		}
		if taken >= b.Agent.Slots {
			return false
		}
	}
	return true
}

// firstDue gives the place in the log of the oldest delivery that would start a turn of b's, or the largest number.
func firstDue(v *projections.View, b projections.Mailbox) uint64 {
	first := uint64(math.MaxUint64)
	for _, list := range []projections.List{
		projections.Owed(b.ID, bus.Wake), projections.Owed(b.ID, bus.AfterTurn), projections.Owed(b.ID, bus.Interrupting), projections.Inputs(b.ID),
	} {
		for seq, id := range v.IDs(list, b.Session.Halted) {
			if attempt, _ := b.Delivery.Carrying(id); !attempt.Parked {
				first = min(first, seq)
				break
			}
		}
	}
	return first
}

// overBudget finds the agent, b or one above it, whose team has used up its tokens.
func overBudget(v *projections.View, b projections.Mailbox) (projections.Mailbox, bool) {
	if b.Agent == nil || b.Agent.MaxTokens == 0 && !b.IsWorker() {
		return b, false
	}
	for _, above := range v.Lineage(b) {
		if above.Agent != nil && !above.Deleted && above.Agent.MaxTokens > 0 && above.TeamTokens >= above.Agent.MaxTokens {
			return above, true
		}
	}
	return b, false
}

// keepBudget pauses, between its turns, an agent whose team has used up its tokens, and lets it go on once the owner allows more.
func (m *machine) keepBudget() {
	was := m.state.Pause
	holder, over := overBudget(m.view, m.box)
	paused := was.Kind == bus.OverBudget && was.NeedsOwner
	switch {
	case paused && !over:
		was.NeedsOwner, was.Next, was.Reason = false, m.now, "its team may use more tokens now, and it is about to go on"
		m.fact.Pause = &was
	case paused || !over || m.occupied():
	case holder.ID == m.box.ID || was.Kind != "" || m.cut() || firstDue(m.view, m.box) != math.MaxUint64:
		m.fact.Pause = &bus.Paused{
			Pause: bus.Pause{Kind: bus.OverBudget, Remedy: fmt.Sprintf("supercode agent update %s --max-tokens %d", shellWord(holder.Name()), 2*holder.TeamTokens)},
			Since: m.now, NeedsOwner: true, Unfinished: was.Unfinished,
			Reason: fmt.Sprintf("%s and its workers have used %d tokens, and its --max-tokens is %d; it waits for the owner", holder.Name(), holder.TeamTokens, holder.Agent.MaxTokens),
		}
	}
}

// Teammates gives the other mailboxes whose machines an event can move: a budget is shared.
func Teammates(v *projections.View, event bus.Event) (mailboxes []string) {
	var team []projections.Mailbox
	switch event.Type {
	case bus.AgentChanged, bus.AgentDeleted:
		team = v.Descendants(event.Mailbox)
	case bus.TurnClosed:
		b, _ := v.Mailbox(event.Mailbox)
		team = v.Lineage(b)[1:]
	}
	for _, b := range team {
		mailboxes = append(mailboxes, b.ID)
	}
	return mailboxes
}

// TellParent tells a worker's parent that the worker waits for the owner. That wakes only a live parent that waits for the worker.
func TellParent(w World, worker projections.Mailbox, approval bus.Approval) []bus.Event {
	parent, found := w.View.ParentOf(worker)
	if !found || parent.Deleted {
		return nil
	}
	var task projections.Mail
	if tasks := TasksFromParent(w.View, worker); len(tasks) > 0 {
		task = tasks[0]
	}
	notice := Compose(w.View, w.Now, System(), parent, task)
	notice.Kind, notice.Tasks, notice.Root, notice.Hops = bus.Notice, task.Tasks, task.Root, task.Hops
	if task.ID == "" {
		notice.Thread = notice.ID
	}
	if task.ID == "" || !parent.State().Live() {
		notice.Mode = bus.Queue
	}
	// What it asks may be secret, and mail is in the log.
	notice.Body = fmt.Sprintf("Your worker %s waits for your user to approve request %s. You cannot; your user can, with `%s`.", worker.Name(), approval.ID, approval.Remedy())
	return []bus.Event{StoredEvent(notice, nil)}
}

// TasksFromParent gives the open asks that a worker has from its parent.
func TasksFromParent(v *projections.View, worker projections.Mailbox) []projections.Mail {
	parent, found := v.ParentOf(worker)
	if !found {
		return nil
	}
	asks := slices.Collect(v.Each(projections.Asking(parent.ID)))
	return slices.DeleteFunc(asks, func(ask projections.Mail) bool { return ask.ToMailbox != worker.ID })
}

// Conclusion is what an observation would mean for a mailbox's work.
type Conclusion struct {
	// Ends is true if a task ends with it, or the last of some work that mail began. Task is that ask, if there is one.
	Ends bool
	Task projections.Mail
	// SendsText is true if the turn's text goes to the asker.
	SendsText bool
}

// Foresee gives the Conclusion of an observation that has yet to be logged.
func Foresee(w World, b projections.Mailbox, o bus.Observation) (c Conclusion) {
	events, _ := Step(w, b.ID, o)
	closed := false
	for _, event := range events {
		switch {
		case event.Message != nil && event.Message.Kind == bus.TurnText:
			c.Task, _ = w.View.Mail(event.Message.InReplyTo)
			c.Ends, c.SendsText = true, true
		case event.Type == bus.MailEvent(bus.MailFailed) && !c.Ends:
			c.Task, _ = w.View.Mail(event.Receipt.ID)
			c.Ends = c.Task.State == bus.Delivered
		case event.Type == bus.TurnClosed:
			closed = event.Turn.Pause == nil
		}
	}
	byMail := !slices.ContainsFunc(b.Delivery.Causes, func(c bus.Cause) bool { return c.Person })
	c.Ends = c.Ends || closed && byMail && w.View.Count(projections.Asked(b.ID))+len(b.Delivery.Work) == 0
	return c
}
