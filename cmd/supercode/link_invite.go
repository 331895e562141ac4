package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) linkInvite() *cobra.Command {
	var invitation bus.Invitation
	cmd := a.verb(&cobra.Command{
		Use:   "invite MACHINE",
		Short: "Print the token with which a machine joins this hub",
		Long: `Prints a secret token that works on one machine. Inviting a machine again, before it
has joined, ends its earlier token.`,
		Example: `
  supercode link invite laptop
  supercode link invite ci --address devbox.internal:7422 | ssh ci supercode link join`,
		Args: arguments(1, 1),
	}, func(ctx context.Context, args []string) error {
		invitation.Machine = args[0]
		made, err := client.Request(ctx, a.line, bus.InviteMachine, invitation)
		if err != nil {
			return err
		}
		if !a.json {
			note("On %s, run `supercode link join` with this token. It will dial %s.", made.Machine, strings.Join(made.Addresses, " or "))
		}
		return result(a, made, "%s", made.Token)
	})
	cmd.Flags().StringSliceVar(&invitation.Addresses, "address", nil, "the `HOST:PORT` at which that machine reaches this one (default: where this one listens)")
	return cmd
}
