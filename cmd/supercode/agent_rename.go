package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) agentRename() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               "rename NAME NEW",
		Short:             "Change an agent's name; its address and mail stay",
		Example:           "  supercode agent rename reviewer auditor",
		Args:              arguments(2, 2),
		ValidArgsFunction: a.names(firstPosition, isAgent),
	}, func(ctx context.Context, args []string) error {
		renamed, err := client.Request(ctx, a.line, bus.RenameAgent, bus.Rename{Name: args[0], To: args[1]})
		if err != nil {
			return err
		}
		return result(a, renamed, "renamed %s to %s  %s", args[0], renamed.Name, renamed.Address)
	})
}
