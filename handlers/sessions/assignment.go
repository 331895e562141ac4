package sessions

import (
	"fmt"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/projections"
)

// assignment is what an agent is told along with a task, about its parent and its worktree.
func assignment(v *projections.View, b projections.Mailbox, messages []bus.Message) string {
	var parts []string
	parent, isWorker := v.ParentOf(b)
	if i := slices.IndexFunc(messages, func(m bus.Message) bool { return m.Ask && m.FromMailbox == parent.ID }); isWorker && i >= 0 {
		parts = append(parts, fmt.Sprintf("You are a worker of %q, which started you for your user: its task %s is your assignment, so carry it out.", parent.Name(), messages[i].ID))
	}
	if tree := b.Worktree(); tree.Dir != "" && slices.ContainsFunc(messages, func(m bus.Message) bool { return m.Ask }) {
		parts = append(parts, fmt.Sprintf("You work in your own git worktree, %s, on branch %s; stay there. "+
			"When the task ends, supercode commits all that you leave in it, so you need not commit, and should remove scratch files.", tree.Dir, tree.Branch))
	}
	return strings.Join(parts, " ")
}
