package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) daemonRestart() *cobra.Command {
	shutdown := bus.Shutdown{Keep: true}
	cmd := a.verb(&cobra.Command{
		Use:     "restart",
		Short:   "Stop the daemon, if one runs, and start the installed one",
		Long:    "Replaces the daemon. Hosted agents carry on meanwhile, and no turn is cut short.",
		Example: "  supercode daemon restart",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error { return a.restartDaemon(ctx, shutdown) })
	shutdownFlags(cmd, &shutdown)
	return cmd
}

// restartDaemon replaces the daemon with one that is given args.
func (a *app) restartDaemon(ctx context.Context, shutdown bus.Shutdown, args ...string) error {
	ran := a.homeIsHeld()
	starter, err := a.stopDaemon(ctx, shutdown)
	if err != nil {
		return err
	}
	defer starter.Close()
	a.line.Close()
	progress := func(text string) { note("%s", text) }
	if err := starter.Start(ctx, progress, args...); err != nil {
		// A bad backup must not cost the daemon that was running.
		if ran && len(args) > 0 && starter.Start(ctx, progress) == nil {
			return fmt.Errorf("%w\nThe daemon is running again", err)
		}
		return err
	}
	return a.printDaemon(ctx)
}
