package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) messageRelease() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "release ID...|NAME",
		Short: "Offer held mail again",
		Long:  "Offers again the messages named, or all of those for NAME, that a guard holds or whose retries ran out.",
		Example: `
  supercode message release m-5f0c1e9a7b3d4c2e8a6f1b0d
  supercode message release reviewer`,
		Args:              arguments(1, many),
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(ctx context.Context, args []string) error {
		ids, err := messageIDs(args...)
		selection := bus.Selection{IDs: ids}
		if err != nil {
			if len(args) > 1 {
				return err
			}
			selection.Name = args[0]
		}
		return a.change(ctx, bus.ReleaseMessages, selection, "released")
	})
}
