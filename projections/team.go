package projections

import (
	"slices"

	"supercode/bus"
)

func workersKey(parent string) key { return key("w").and(parent) }

// IsWorker reports whether a session spawned it.
func (b Mailbox) IsWorker() bool { return b.Agent != nil && b.Agent.Parent != "" }

// Unconfirmed reports whether it is a worker that waits for a person's yes.
func (b Mailbox) Unconfirmed() bool { return b.Agent != nil && b.Agent.Unconfirmed }

// Worktree is its own, or the zero value.
func (b Mailbox) Worktree() bus.Worktree {
	if b.Agent == nil {
		return bus.Worktree{}
	}
	return b.Agent.Worktree
}

// ParentOf finds the session that spawned b. A deleted agent is found too.
func (v *View) ParentOf(b Mailbox) (Mailbox, bool) {
	if !b.IsWorker() {
		return Mailbox{}, false
	}
	return v.Mailbox(b.Agent.Parent)
}

// IsParent reports whether parent spawned b.
func (v *View) IsParent(parent, b Mailbox) bool {
	own, found := v.ParentOf(b)
	return found && own.ID == parent.ID
}

// Lineage gives b, its parent and so on, up to the root of its team.
func (v *View) Lineage(b Mailbox) []Mailbox {
	lineage := []Mailbox{b}
	for {
		parent, found := v.ParentOf(lineage[len(lineage)-1])
		if !found || slices.ContainsFunc(lineage, func(seen Mailbox) bool { return seen.ID == parent.ID }) {
			return lineage
		}
		lineage = append(lineage, parent)
	}
}

// RootOf gives the top of b's team, which is b itself unless it is a worker.
func (v *View) RootOf(b Mailbox) Mailbox {
	lineage := v.Lineage(b)
	return lineage[len(lineage)-1]
}

// Descendants gives the workers of a mailbox, then theirs, and so on. It leaves out the deleted, but not their workers.
func (v *View) Descendants(mailbox string) (workers []Mailbox) {
	for queue := v.fields(workersKey(mailbox)); len(queue) > 0; queue = queue[1:] {
		if queue[0] == mailbox {
			continue
		}
		if b, _ := v.Mailbox(queue[0]); !b.Deleted {
			workers = append(workers, b)
		}
		queue = append(queue, v.fields(workersKey(queue[0]))...)
	}
	return workers
}

// applyToTeam keeps the list of each parent's workers, and what each team has used.
func (tx *Tx) applyToTeam(event bus.Event) {
	switch event.Type {
	case bus.AgentCreated:
		if parent := event.Agent.Parent; parent != "" {
			tx.set(workersKey(parent).and(event.Mailbox), nil)
		}
	case bus.TeamTrusted:
		tx.changeMailbox(event.Mailbox, func(b *Mailbox) { b.Trusted = true })
	case bus.TurnClosed:
		b, _ := tx.Mailbox(event.Mailbox)
		if used := event.Turn.Tokens.Total(); used > 0 {
			for _, above := range tx.Lineage(b)[1:] {
				tx.changeMailbox(above.ID, func(b *Mailbox) { b.TeamTokens += used })
			}
		}
	}
}

// moveWorkers gives an unnamed session's workers to the agent that it has become.
func (tx *Tx) moveWorkers(former Mailbox, agent string) {
	for _, id := range tx.fields(workersKey(former.ID)) {
		tx.remove(workersKey(former.ID).and(id))
		tx.set(workersKey(agent).and(id), nil)
		tx.changeMailbox(id, func(b *Mailbox) { b.Agent.Parent = agent })
	}
	tx.changeMailbox(agent, func(b *Mailbox) { b.TeamTokens += former.TeamTokens })
}
