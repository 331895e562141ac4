package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) agentDelete() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete an agent; its directory and transcript stay",
		Long:              "Stops the agent's harness and fails its unread mail. Its directory and transcript are not touched.",
		Example:           "  supercode agent delete reviewer",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isAgent),
	}, func(ctx context.Context, args []string) error {
		deleted, err := client.Request(ctx, a.line, bus.DeleteAgent, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		return result(a, deleted, "deleted %s", deleted.Name)
	})
}
