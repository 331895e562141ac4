package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) deny() *cobra.Command {
	var reason string
	cmd := a.verb(&cobra.Command{
		Use:               "deny ID",
		Short:             "Refuse a request",
		Example:           "  supercode deny a-3 --reason 'Do not push to main.'",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.approvalIDs(),
	}, func(ctx context.Context, args []string) error {
		return a.decide(ctx, bus.Verdict{ID: args[0], Decision: bus.Deny, Text: reason}, "denied")
	})
	cmd.Flags().StringVar(&reason, "reason", "", "`text` that tells the model why")
	return cmd
}
