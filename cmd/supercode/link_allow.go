package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) linkAllow() *cobra.Command {
	var allowance bus.Allowance
	cmd := a.verb(&cobra.Command{
		Use:   "allow MACHINE NAME...",
		Short: "Let a machine see and send to names on this one",
		Long: `Opens agents or sessions here to another machine. Without this it sees nothing, and
can only answer the mail that it is sent.`,
		Example: `
  supercode link allow laptop reviewer lead
  supercode link allow laptop lead --remove`,
		Args: arguments(2, many),
	}, func(ctx context.Context, args []string) error {
		allowance.Machine, allowance.Names = args[0], args[1:]
		link, err := client.Request(ctx, a.line, bus.AllowNames, allowance)
		if err != nil {
			return err
		}
		if len(link.Absent) > 0 {
			note("Nobody here has these names now: %s", strings.Join(link.Absent, ", "))
		}
		return result(a, link, "open to %s: %s", link.Machine, cmp.Or(strings.Join(link.Allowed, ", "), "nothing"))
	})
	cmd.Flags().BoolVar(&allowance.Remove, "remove", false, "close these names instead")
	return cmd
}
