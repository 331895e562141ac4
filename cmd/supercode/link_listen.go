package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) linkListen() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "listen ADDR",
		Short: "Make this machine the hub that others join",
		Long: `Listens for other machines on HOST:PORT, or with :PORT on every interface, now and
whenever the daemon starts. Connections use TLS, and need an invitation.`,
		Example: "  supercode link listen :7422",
		Args:    arguments(1, 1),
	}, func(ctx context.Context, args []string) error {
		hub, err := client.Request(ctx, a.line, bus.ListenForLinks, bus.Listening{Address: args[0]})
		if err != nil {
			return err
		}
		return result(a, hub, "%s is the hub, on %s; add a machine with `supercode link invite MACHINE`", hub.Machine, hub.Address)
	})
}
