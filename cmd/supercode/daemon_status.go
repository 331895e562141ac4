package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) daemonStatus() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "status",
		Short:   "Describe the running daemon; exit 5 if there is none",
		Example: "  supercode daemon status",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error { return a.printDaemon(ctx) })
}

func (a *app) printDaemon(ctx context.Context) error {
	c, err := a.line.Running()
	if errors.Is(err, client.ErrNoDaemon) {
		return fmt.Errorf("no daemon is running in %s; any command that needs one starts it", a.line.Home())
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	d, err := client.Call(ctx, c, bus.DaemonStatus, bus.None{})
	if err != nil {
		return err
	}
	return result(a, d, "supercoded %s is running on %s: pid %d, up %s, %d events in %s",
		d.Version, d.Machine, d.PID, plain.Age(d.Since), d.Events, tilde(d.Home))
}
