package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) agentStop() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               "stop NAME",
		Short:             "End an agent's harness and its workers'; only later mail resumes it",
		Example:           "  supercode agent stop reviewer",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		stopped, err := client.Request(ctx, a.line, bus.StopAgent, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		return result(a, stopped, "%s is %s%s", stopped.Name, stopped.State, stoppedWorkers(stopped.Workers))
	})
}

func stoppedWorkers(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "\nstopped its workers: " + strings.Join(names, ", ")
}
