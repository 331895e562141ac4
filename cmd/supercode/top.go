package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

// overview is what `top --json` prints.
type overview struct {
	Who    []bus.Peer    `json:"who"`
	Status []bus.Problem `json:"status"`
}

func (a *app) top() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "top",
		Short: "Show agents, what is stuck and the mail between them, live",
		Long:  "From the dashboard you can read a thread, send, approve and attach. With --json it prints `who` and `status` once.",
		Example: `
  supercode top
  supercode top --json | jq '.status | length'`,
		Args: arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		if !a.json && !a.interactive() {
			return bus.Errorf(bus.Invalid, "top needs a terminal; in a script use --json, or `supercode who`, `status` and `message watch`")
		}
		peers, err := client.Request(ctx, a.line, bus.ListPeers, bus.Who{})
		if err != nil {
			return err
		}
		if !a.json {
			return client.Exec(client.ViewProgram, "top")
		}
		problems, err := client.Request(ctx, a.line, bus.ListProblems, bus.None{})
		if err != nil {
			return err
		}
		return writeJSON(overview{peers, problems})
	})
}
