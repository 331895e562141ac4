package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
)

func (a *app) daemonBackup() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               "backup FILE",
		Short:             "Write the log and the private state to a new file, while the daemon runs",
		Example:           "  supercode daemon backup ~/mail.backup",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFiles,
	}, func(ctx context.Context, args []string) error {
		if args[0] == "-" {
			return bus.Errorf(bus.Invalid, "a backup cannot go to stdout; give it a file's name")
		}
		path, err := home.Absolute(args[0])
		if err != nil {
			return err
		}
		backup, err := client.Request(ctx, a.line, bus.BackUp, bus.Backup{Path: path})
		if err != nil {
			return err
		}
		return result(a, backup, "wrote %d events to %s (%d bytes)", backup.Events, backup.Path, backup.Bytes)
	})
}
