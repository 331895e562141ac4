package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) status() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "status",
		Short: "List everything that is stuck, and what clears it",
		Example: `
  supercode status
  supercode status --json | jq '.[] | select(.needs_owner)'`,
		Args: arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		problems, err := client.Request(ctx, a.line, bus.ListProblems, bus.None{})
		if err != nil {
			return err
		}
		if len(problems) == 0 {
			return result(a, []bus.Problem{}, "Nothing is stuck.")
		}
		return result(a, problems, "%s", formatProblems(problems))
	})
}

func formatProblems(problems []bus.Problem) string {
	var out strings.Builder
	for _, p := range problems {
		kind := plain.Words(p.Kind)
		fmt.Fprintf(&out, "%s  %s  %s  %s\n    %s\n", kind, p.Agent, p.ID, plain.Age(p.Since), plain.Shorten(plain.Line(p.Reason), 300))
		if p.Remedy != "" {
			fmt.Fprintf(&out, "    $ %s\n", p.Remedy)
		}
	}
	return out.String()
}
