package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) messageTrusted() *cobra.Command {
	var revoked []string
	cmd := a.verb(&cobra.Command{
		Use:   "trusted",
		Short: "List or revoke what `release --always` lets through",
		Example: `
  supercode message trusted
  supercode message trusted --revoke m-5f0c1e9a7b3d4c2e8a6f1b0d`,
		Args: arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		if len(revoked) > 0 {
			ids, err := messageIDs(revoked...)
			if err != nil {
				return err
			}
			return a.change(ctx, bus.RevokeTrusts, bus.Selection{IDs: ids}, "revoked")
		}
		trusts, err := client.Request(ctx, a.line, bus.ListTrusts, bus.None{})
		if err != nil {
			return err
		}
		return list(a, trusts, "No sender has been let through with `supercode message release ID --always`.", []string{"ID", "FROM", "TO", "FOR"},
			func(t bus.Trust) []string { return []string{t.ID, t.From.String(), t.To.String(), plain.Age(t.Since)} })
	})
	cmd.Flags().StringArrayVar(&revoked, "revoke", nil, "hold again the mail that `ID` lets through (repeatable)")
	return cmd
}
