package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) agentEndpoint() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "endpoint NAME",
		Short: "Print the address and token with which a frontend attaches",
		Long:  "Starts the agent if it is stopped. The token opens this agent only, until it is reset or deleted.",
		Example: `
  supercode agent endpoint reviewer
  supercode agent endpoint reviewer --json | jq -r .base_url`,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		e, err := client.Request(ctx, a.line, bus.OpenEndpoint, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		return result(a, e, "base_url    %s\ntoken       %s\nsession_id  %s\nharness     %s\nworkspace   %s",
			e.BaseURL, e.Token, e.SessionID, e.Source.Harness, e.Source.Workspace)
	})
}
