package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) agentCompact() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               "compact NAME",
		Short:             "Have an agent's harness compact its conversation",
		Long:              "Starts the agent if it is stopped, and returns once the compaction has ended. Mail waits meanwhile.",
		Example:           "  supercode agent compact reviewer",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		report, err := client.Request(ctx, a.line, bus.CompactAgent, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		return result(a, report, "compacted the conversation of %s", report.Name)
	})
}
