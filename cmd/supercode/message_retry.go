package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) messageRetry() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "retry ID...",
		Short: "Try a failed message or ask again",
		Long: `Takes up each message again under its own id. One that its recipient's conversation holds
already is not given twice: the agent is told to carry on with it. With --json, each is an object on a line of its own.`,
		Example: `
  supercode message retry m-5f0c1e9a7b3d4c2e8a6f1b0d
  supercode message wait m-5f0c1e9a7b3d4c2e8a6f1b0d`,
		Args: arguments(1, many),
	}, func(ctx context.Context, args []string) error {
		ids, err := messageIDs(args...)
		if err != nil {
			return err
		}
		retried, err := client.Request(ctx, a.line, bus.RetryMessages, bus.Selection{IDs: ids, As: a.as})
		for _, progress := range retried.Messages {
			if err == nil {
				err = result(a, progress, "%s %s", progress.ID, plain.Progress(progress))
			}
		}
		return err
	})
}
