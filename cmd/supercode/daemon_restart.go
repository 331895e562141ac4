package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) daemonRestart() *cobra.Command {
	var shutdown bus.Shutdown
	cmd := a.verb(&cobra.Command{
		Use:     "restart",
		Short:   "Stop the daemon, if one runs, and start the installed one",
		Example: "  supercode daemon restart --when-idle",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error { return a.restartDaemon(ctx, shutdown) })
	shutdownFlags(cmd, &shutdown)
	return cmd
}

// restartDaemon replaces the daemon with one that is given args.
func (a *app) restartDaemon(ctx context.Context, shutdown bus.Shutdown, args ...string) error {
	starter, err := a.stopDaemon(ctx, shutdown)
	if err != nil {
		return err
	}
	defer starter.Close()
	a.line.Close()
	if err := starter.Start(ctx, func(progress string) { note("%s", progress) }, args...); err != nil {
		return err
	}
	return a.printDaemon(ctx)
}
