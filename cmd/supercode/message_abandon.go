package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) messageAbandon() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "abandon ID...",
		Short: "Give up an open ask, and the asks that it has caused",
		Long: `Fails each ask, and every ask that its work has made of other agents. A hosted agent's turn
that works on nothing else is interrupted.`,
		Example: "  supercode message abandon m-5f0c1e9a7b3d4c2e8a6f1b0d",
		Args:    arguments(1, many),
	}, func(ctx context.Context, args []string) error {
		ids, err := messageIDs(args...)
		if err != nil {
			return err
		}
		return a.change(ctx, bus.AbandonTasks, bus.Selection{IDs: ids, As: a.as}, "abandoned")
	})
}
