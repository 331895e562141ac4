package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) agentHandoff() *cobra.Command {
	var f changeFlags
	cmd := a.verb(&cobra.Command{
		Use:   "handoff NAME --to HARNESS [-- ARGS]",
		Short: "Move an agent to another harness, with its name, mail and open tasks",
		Long: `The new session starts from an account of the old one, which supercode writes from its own history,
so the old model is not needed. A running turn is cut short, and carried on there.
It gets the variables that were saved for that harness when the agent was made.`,
		Example: `
  supercode agent handoff reviewer --to codex
  supercode agent handoff reviewer --to claude-code --model opus --refresh-env`,
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		if f.agent.Harness == "" {
			return bus.Errorf(bus.Invalid, "say where to, as in: supercode agent handoff NAME --to codex")
		}
		was, now, err := a.changeAgent(ctx, &f, args)
		switch {
		case err != nil:
			return err
		case was.Harness == now.Harness:
			return result(a, now, "%s is on %s already, and keeps its session", now.Name, now.Harness)
		}
		return result(a, now, "handed %s over to %s", now.Name, now.Harness)
	})
	f.register(cmd, "to")
	return cmd
}
