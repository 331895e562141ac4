package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) web() *cobra.Command {
	var address bus.WebAddress
	var off bool
	cmd := a.verb(&cobra.Command{
		Use:   "web",
		Short: "Print the link to a page on which to follow the team and answer it",
		Long: `Has the daemon serve the page, prints its link and returns. Whoever has the link acts as you.
It keeps working across restarts, until --off. An address that is not loopback needs web.tls_cert and web.tls_key in config.toml.`,
		Example: `
  supercode web
  supercode web --listen 8484   # a port of your choice, as for a tunnel
  supercode web --off`,
		Args: arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		switch {
		case off && address.Listen != "":
			return bus.Errorf(bus.Invalid, "give either --listen or --off")
		case off:
			link, err := client.Request(ctx, a.line, bus.CloseWeb, bus.None{})
			if err != nil {
				return err
			}
			return result(a, link, "the page is off, and its link is revoked")
		}
		link, err := client.Request(ctx, a.line, bus.OpenWeb, address)
		if err != nil {
			return err
		}
		return result(a, link, "%s", link.URL)
	})
	cmd.Flags().StringVar(&address.Listen, "listen", "", "serve it at this `ADDR`: HOST:PORT, or a port on loopback")
	cmd.Flags().BoolVar(&off, "off", false, "stop serving it, and revoke the link")
	return cmd
}
