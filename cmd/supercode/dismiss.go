package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) dismiss() *cobra.Command {
	var all bool
	cmd := a.verb(&cobra.Command{
		Use:   "dismiss ID...|--all",
		Short: "Clear failures from `status`",
		Long:  "Clears rows of `status` that only report: failed mail, failed turns and lost sessions. Nothing else changes.",
		Example: `
  supercode dismiss m-5f0c1e9a7b3d4c2e8a6f1b0d
  supercode dismiss --all`,
		Args: arguments(0, many),
	}, func(ctx context.Context, args []string) error {
		if all == (len(args) > 0) {
			return bus.Errorf(bus.Invalid, "give either the ids of rows in `supercode status`, or --all")
		}
		changed, err := client.Request(ctx, a.line, bus.DismissProblems, bus.Dismissal{IDs: args, All: all})
		if err != nil {
			return err
		}
		return a.printChanged(changed, "dismissed")
	})
	cmd.Flags().BoolVar(&all, "all", false, "clear every such row")
	return cmd
}
