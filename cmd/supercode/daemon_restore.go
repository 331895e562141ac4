package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/sys/home"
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
		path, err := home.Absolute(args[0])
		if err != nil {
			return err
		}
		if err := resemblesBackup(path); err != nil {
			return bus.Errorf(bus.Invalid, "%v; give a file that `supercode daemon backup` wrote", err)
		}
		return a.restartDaemon(ctx, shutdown, "--restore", path)
	})
	shutdownFlags(cmd, &shutdown)
	return cmd
}

// resemblesBackup catches a wrong file before the daemon is stopped for it. The next daemon verifies the rest.
func resemblesBackup(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New(path + " is not a file")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var magic [2]byte
	if _, err := file.Read(magic[:]); err != nil || magic != [2]byte{0x1f, 0x8b} { // gzip's
		return errors.New(path + " is not a backup")
	}
	return nil
}
