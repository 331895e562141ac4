package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) agentInterrupt() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               "interrupt NAME",
		Short:             "Stop an agent's running turn and its tools",
		Example:           "  supercode agent interrupt reviewer",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		reply, err := client.Request(ctx, a.line, bus.InterruptAgent, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		if !reply.Interrupted {
			return result(a, reply, "%s has no turn running", args[0])
		}
		return result(a, reply, "interrupted %s", args[0])
	})
}
