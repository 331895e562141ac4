package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/client"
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
	ours := repository(self.Cwd)
	var near, far []bus.Peer
	for _, p := range peers {
		switch {
		case p.Mailbox == self.Mailbox:
		case p.Machine == "" && p.Cwd != "" && repository(p.Cwd) == ours:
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
	if len(peers) > maxListed {
		lines = append(lines, fmt.Sprintf("%d more are not listed.", len(peers)-maxListed))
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
	if p.Stale {
		text += " [out of reach; mail waits]"
	}
	if p.Description != "" {
		text += ": " + plain.Shorten(p.Description, 120)
	}
	return plain.Line(text)
}

// repository gives one name to all the directories and work trees of a git repository, and dir itself outside one.
func repository(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		git := filepath.Join(top, ".git")
		if link, err := os.ReadFile(git); err == nil {
			common, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")), "/worktrees/")
			if filepath.IsAbs(common) {
				return common
			}
			return filepath.Join(top, common)
		}
		if _, err := os.Stat(git); err == nil {
			return git
		}
	}
	return dir
}
