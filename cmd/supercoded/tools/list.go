package tools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/worktree"
	"supercode/cmd/supercode/plain"
)

const maxListed = 30

func listAgents(ctx context.Context, c call, _ struct{}) (string, error) {
	self, err := client.Request(ctx, c.line, bus.FindPeer, bus.Target{})
	if err != nil {
		return "", err
	}
	peers, err := client.Request(ctx, c.line, bus.ListPeers, bus.Who{})
	if err != nil {
		return "", err
	}
	if self.Cwd == "" {
		self.Cwd, _ = os.Getwd() // without one, nobody comes first
	}
	ours, _ := worktree.Locate(self.Cwd)
	peers, finished := plain.Tree(peers, false)
	var near, far []bus.Peer
	for _, p := range peers {
		switch {
		case p.Mailbox == self.Mailbox:
		case p.Machine == "" && p.Cwd != "" && cmp.Or(p.Repo, p.Cwd) == cmp.Or(ours, self.Cwd):
			near = append(near, p)
		default:
			far = append(far, p)
		}
	}
	peers = slices.Concat(near, far)

	lines := []string{"You are " + self.Name + "."}
	for _, p := range peers[:min(len(peers), maxListed)] {
		lines = append(lines, describePeer(p))
	}
	if more := finished + max(0, len(peers)-maxListed); more > 0 {
		lines = append(lines, fmt.Sprintf("%d more are not listed.", more))
	}
	return strings.Join(lines, "\n"), nil
}

func describePeer(p bus.Peer) string {
	text := fmt.Sprintf("%s (%s, %s) %s", p.Name, p.Harness, p.State, p.Cwd)
	switch {
	case p.Owner:
		text = p.Name + " (your user's mailbox)"
	case p.Harness == "":
		text = p.Name + " (mailbox)"
	}
	if p.Parent != "" {
		text += strings.TrimSuffix(", worker of "+p.Parent+", on "+p.Branch, ", on ")
	}
	if p.Doing != "" {
		text += fmt.Sprintf(", doing %q", plain.Shorten(p.Doing, 80))
	}
	if p.Stale {
		text += " [out of reach; mail waits]"
	}
	if p.Description != "" {
		text += ": " + plain.Shorten(p.Description, 120)
	}
	return plain.Line(text)
}
