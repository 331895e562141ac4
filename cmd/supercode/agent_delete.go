package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) agentDelete() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "delete NAME",
		Short: "Delete an agent; its directory and transcript stay",
		Long: `Stops the agent's harness and its workers, and fails its unread mail. Its directory and transcript are not touched,
but for a worktree: its checkout goes if nothing in it is uncommitted, and then its branch if that is merged.`,
		Example:           "  supercode agent delete reviewer",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isAgent),
	}, func(ctx context.Context, args []string) error {
		deleted, err := client.Request(ctx, a.line, bus.RemoveAgent, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		text := "deleted " + deleted.Name + stoppedWorkers(deleted.Workers)
		for _, kept := range deleted.Kept {
			text += "\nkept " + plain.Line(kept)
		}
		return result(a, deleted, "%s", text)
	})
}
