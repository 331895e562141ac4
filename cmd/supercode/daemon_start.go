package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) daemonStart() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "start",
		Short:   "Start the daemon if none runs, as any command that needs it does",
		Example: "  supercode daemon start",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		if _, err := a.line.Connect(ctx); err != nil {
			return err
		}
		return a.printDaemon(ctx)
	})
}
