package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) daemonBackup() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               "backup FILE",
		Short:             "Write the log and the private state to a new file, while the daemon runs",
		Example:           "  supercode daemon backup ~/mail.backup",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFiles,
	}, func(ctx context.Context, args []string) error {
		path, err := absolute(args[0])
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
