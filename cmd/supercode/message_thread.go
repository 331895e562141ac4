package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) messageThread() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "thread ID",
		Short:   "Show the whole thread of a message, oldest first",
		Example: "  supercode message thread m-5f0c1e9a7b3d4c2e8a6f1b0d",
		Args:    arguments(1, 1),
	}, func(ctx context.Context, args []string) error {
		id, err := bus.ParseMessageID(args[0])
		if err != nil {
			return err
		}
		next := func(after uint64) (bus.Page, error) {
			return client.Request(ctx, a.line, bus.ShowThread, bus.Lookup{ID: id, After: after})
		}
		first, err := next(0)
		if err != nil {
			return err
		}
		return a.printPages(first, next)
	})
}
