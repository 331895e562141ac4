package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) who() *cobra.Command {
	return a.peers("who", "List live sessions and all agents", "supercode who", isAnyone)
}

// peers is `who` under any name, for the rows that keep accepts.
func (a *app) peers(use, short, command string, keep func(bus.Peer) bool) *cobra.Command {
	var who bus.Who
	cmd := a.verb(&cobra.Command{
		Use:     use,
		Short:   short,
		Example: "  " + command + "\n  " + command + " --json | jq -r '.[] | select(.state == \"idle\").name'",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		peers, err := client.Request(ctx, a.line, bus.ListPeers, who)
		if err != nil {
			return err
		}
		peers = slices.DeleteFunc(peers, func(p bus.Peer) bool { return !keep(p) })
		if !a.json {
			var finished int
			if peers, finished = plain.Tree(peers, who.All); finished > 0 {
				defer note("%d more finished workers are not shown; --all shows them.", finished)
			}
		}
		return list(a, peers,
			"There are no agents yet. Make one with `supercode agent create NAME --harness H`.",
			peerHeading(), peerCells)
	})
	cmd.Flags().BoolVar(&who.All, "all", false, "include sessions that have gone, and all finished workers")
	return cmd
}

func peerHeading() []string {
	return []string{"NAME", "HARNESS", "STATE", "FOR", "UNREAD", "TOKENS", "CONTEXT", "BRANCH", "DIRECTORY", "NOTE"}
}

func peerCells(p bus.Peer) []string {
	state, age := string(p.State), plain.Age(p.Since)
	if p.Harness == "" {
		state, age = "mailbox", ""
	}
	var notes []string
	if p.Owner {
		notes = append(notes, "the owner")
	}
	if p.Parent != "" && p.Depth == 0 {
		notes = append(notes, "worker of "+p.Parent)
	}
	if p.Held > 0 {
		notes = append(notes, fmt.Sprintf("%d held", p.Held))
	}
	if p.Stale {
		notes = append(notes, "stale: "+p.Machine+" is out of reach")
	}
	if about := cmp.Or(p.Reason, p.Doing, p.Description); about != "" {
		notes = append(notes, plain.Shorten(about, 80))
	}
	return []string{
		plain.TreeName(p), p.Harness, state, age, plain.Count(int64(p.Unread)),
		plain.Count(p.Tokens.Total()), plain.Share(p.Context), p.Branch, tilde(p.Cwd), strings.Join(notes, "; "),
	}
}
