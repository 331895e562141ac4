package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) daemonRebuild() *cobra.Command {
	shutdown := bus.Shutdown{Keep: true}
	var acceptLoss bool
	cmd := a.verb(&cobra.Command{
		Use:     "rebuild",
		Short:   "Restart the daemon, and rebuild its projections from the log",
		Example: "  supercode daemon rebuild",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		if acceptLoss {
			shutdown.Keep = false // the log may not know what its agents are doing
			return a.restartDaemon(ctx, shutdown, "--rebuild", "--accept-loss")
		}
		return a.restartDaemon(ctx, shutdown, "--rebuild")
	})
	shutdownFlags(cmd, &shutdown)
	cmd.Flags().BoolVar(&acceptLoss, "accept-loss", false, "go on without the events that a damaged log has lost")
	return cmd
}
