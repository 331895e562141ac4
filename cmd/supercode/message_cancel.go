package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) messageCancel() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "cancel ID...",
		Short:   "Withdraw mail that cannot have arrived yet",
		Example: "  supercode message cancel m-5f0c1e9a7b3d4c2e8a6f1b0d",
		Args:    arguments(1, many),
	}, func(ctx context.Context, args []string) error {
		ids, err := messageIDs(args...)
		if err != nil {
			return err
		}
		return a.change(ctx, bus.CancelMessages, bus.Selection{IDs: ids, As: a.as}, "cancelled")
	})
}

// change runs a command on messages, and lists those that it affected.
func (a *app) change(ctx context.Context, route bus.Route[bus.Selection, bus.Changed], selection bus.Selection, done string) error {
	changed, err := client.Request(ctx, a.line, route, selection)
	if err != nil {
		return err
	}
	return a.printChanged(changed, done)
}

func (a *app) printChanged(changed bus.Changed, done string) error {
	if len(changed.IDs) == 0 {
		return result(a, bus.Changed{IDs: []string{}}, "nothing was %s", done)
	}
	return result(a, changed, "%s %s", done, strings.Join(changed.IDs, "\n"+done+" "))
}
