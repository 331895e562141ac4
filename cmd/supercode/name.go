package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) name() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "name [SESSION] NAME",
		Short: "Give a session a lasting name",
		Long: `Binds a session to the agent NAME, which is made if it is new. Without SESSION, it is
the session that runs the command. Only the owner can take over a name that is in use.`,
		Example:           "  supercode name claude-code-shop reviewer",
		Args:              arguments(1, 2),
		ValidArgsFunction: a.names(firstPosition, isSession),
	}, func(ctx context.Context, args []string) error {
		naming := bus.Naming{Name: args[len(args)-1]}
		if len(args) == 2 {
			naming.Session = args[0]
		}
		named, err := client.Request(ctx, a.line, bus.NameSession, naming)
		if err != nil {
			return err
		}
		return result(a, named, "named %s  %s", named.Name, named.Address)
	})
}
