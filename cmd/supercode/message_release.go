package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) messageRelease() *cobra.Command {
	var always bool
	cmd := a.verb(&cobra.Command{
		Use:   "release ID...|NAME",
		Short: "Offer held mail again",
		Long:  "Offers again the messages named, or all of those for NAME, that a guard holds or whose retries ran out.\nWith --always, the sender of mail that was held for a recipient with more freedom is let through to it for good.\nA terminal that has no name stands for every unnamed one of its harness in its directory.",
		Example: `
  supercode message release m-5f0c1e9a7b3d4c2e8a6f1b0d
  supercode message release m-5f0c1e9a7b3d4c2e8a6f1b0d --always
  supercode message release reviewer`,
		Args:              arguments(1, many),
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(ctx context.Context, args []string) error {
		ids, err := messageIDs(args...)
		selection := bus.Selection{IDs: ids, Always: always}
		if err != nil {
			if len(args) > 1 {
				return err
			}
			selection.Name = args[0]
		}
		if err := a.change(ctx, bus.ReleaseMessages, selection, "released"); err != nil || !always {
			return err
		}
		note("Later mail between them passes too. `supercode message trusted` shows whose, and revokes it.")
		return nil
	})
	cmd.Flags().BoolVar(&always, "always", false, "let that sender's later mail to that recipient through too")
	return cmd
}
