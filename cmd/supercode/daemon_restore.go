package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) daemonRestore() *cobra.Command {
	var shutdown bus.Shutdown
	cmd := a.verb(&cobra.Command{
		Use:               "restore FILE",
		Short:             "Restart the daemon with the log of a backup in place of its own",
		Example:           "  supercode daemon restore ~/mail.backup",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFiles,
	}, func(ctx context.Context, args []string) error {
		path, err := absolute(args[0])
		if err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err == nil && !info.Mode().IsRegular() {
			err = errors.New(path + " is not a file")
		}
		if err != nil {
			return bus.Errorf(bus.Invalid, "%v; give a file that `supercode daemon backup` wrote", err)
		}
		return a.restartDaemon(ctx, shutdown, "--restore", path)
	})
	shutdownFlags(cmd, &shutdown)
	return cmd
}
