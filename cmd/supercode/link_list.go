package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) linkList() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "list",
		Short:   "Show each link's state, and the mail that waits for it",
		Example: "  supercode link list",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		links, err := client.Request(ctx, a.line, bus.ListLinks, bus.None{})
		if err != nil {
			return err
		}
		return list(a, links, "No other machine is linked. `supercode link --help` says how to add one.",
			[]string{"MACHINE", "ROLE", "STATE", "FOR", "BACKLOG", "OPEN TO IT", "NOTE"}, linkCells)
	})
}

func linkCells(l bus.LinkStatus) []string {
	role := ""
	if l.Hub {
		role = "hub"
	}
	return []string{l.Machine, role, string(l.State), plain.Age(l.Since), strconv.Itoa(l.Backlog), strings.Join(l.Allowed, ", "), l.Reason}
}
