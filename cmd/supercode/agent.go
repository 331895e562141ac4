package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) agent() *cobra.Command {
	return group("agent", "Make and manage agents", `
  supercode agent create reviewer --harness codex
  supercode agent list`,
		a.agentCreate(),
		a.agentSpawn(),
		a.peers("list", "List the agents", "supercode agent list", isAgent),
		a.runtimeVerb("start", "Start an agent's harness now, or resume its session", bus.StartRuntime),
		a.agentStop(),
		a.runtimeVerb("reset", "Give an agent a fresh session, and keep its mailbox", bus.ResetRuntime),
		a.agentShow(),
		a.agentUpdate(),
		a.agentCompact(),
		a.agentHandoff(),
		a.agentAdopt(),
		a.agentInterrupt(),
		a.agentEndpoint(),
		a.agentRename(),
		a.agentDelete(),
	)
}

// runtimeVerb is a verb that acts on an agent's process and prints its state.
func (a *app) runtimeVerb(name, short string, route bus.Route[bus.Target, bus.Runtime]) *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               name + " NAME",
		Short:             short,
		Example:           "  supercode agent " + name + " reviewer",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		runtime, err := client.Request(ctx, a.line, route, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		return result(a, runtime, "%s is %s", runtime.Name, runtime.State)
	})
}
