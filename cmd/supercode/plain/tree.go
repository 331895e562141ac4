package plain

import (
	"fmt"
	"slices"
	"strings"

	"supercode/bus"
)

// shownFinished is how many of a parent's finished workers a tree shows.
const shownFinished = 3

// Tree puts each worker after its parent. Unless all is set, it leaves out all but the latest
// finished workers of each parent, and counts them. Those whose parents are not there count as one parent's.
func Tree(peers []bus.Peer, all bool) (tree []bus.Peer, hidden int) {
	present := map[string]bool{}
	for _, p := range peers {
		present[p.Mailbox] = present[p.Mailbox] || p.Machine == ""
	}
	under := map[string][]bus.Peer{}
	for _, p := range peers {
		parent := ""
		if p.Machine == "" && present[p.ParentMailbox] {
			parent = p.ParentMailbox
		}
		under[parent] = append(under[parent], p)
	}
	var finished func(p bus.Peer) bool
	finished = func(p bus.Peer) bool {
		return p.Parent != "" && p.State == bus.SessionStopped && p.Unread+p.Held == 0 &&
			!slices.ContainsFunc(under[p.Mailbox], func(worker bus.Peer) bool { return !finished(worker) })
	}
	var add func(parent string, depth int)
	add = func(parent string, depth int) {
		old := slices.DeleteFunc(slices.Clone(under[parent]), func(p bus.Peer) bool { return all || !finished(p) })
		slices.SortStableFunc(old, func(a, b bus.Peer) int { return b.Since.Compare(a.Since) })
		left := map[string]bool{}
		for _, p := range old[min(len(old), shownFinished):] {
			left[p.Address] = true
		}
		for _, p := range under[parent] {
			if left[p.Address] {
				continue
			}
			p.Depth = depth
			tree = append(tree, p)
			if p.Machine == "" && p.Mailbox != "" {
				add(p.Mailbox, depth+1)
			}
		}
	}
	add("", 0)
	return tree, len(peers) - len(tree)
}

// TreeName is a peer's name at its place in a Tree.
func TreeName(p bus.Peer) string {
	if p.Depth == 0 {
		return p.Name
	}
	return strings.Repeat("│ ", p.Depth-1) + "└ " + p.Name
}

// Share gives a share of the whole as a percentage, and none as nothing.
func Share(share float64) string {
	if share == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Spawned says where a spawned agent works, and what its task waits for if that is more than a start.
func Spawned(s bus.Spawned) string {
	text := fmt.Sprintf("spawned %s in %s", s.Name, s.Cwd)
	if s.Repeated {
		text = fmt.Sprintf("%s was spawned already, in %s", s.Name, s.Cwd)
	}
	if s.Branch != "" {
		text += ", on branch " + s.Branch
	}
	return strings.TrimSpace(Line(text) + "\n" + Line(s.ID+" "+Progress(s.Progress)) + "\n" + Line(s.Note))
}
