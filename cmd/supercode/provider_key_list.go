package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) keyList(parent string) *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "list",
		Short:   "List the keys, without their secrets",
		Example: "  supercode " + parent + " list",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		keys, err := client.Request(ctx, a.line, bus.ListKeys, bus.None{})
		if err != nil {
			return err
		}
		if len(keys) > 0 && keys[0].Problem != "" {
			note("Nothing listens: %s\nThen run `supercode daemon restart`.", keys[0].Problem)
		}
		return list(a, keys, "There are no keys, so nothing listens. `supercode provider key create TENANT` makes one.",
			[]string{"ID", "TENANT", "AGE", "URL", "AGENTS"},
			func(k bus.Key) []string {
				return []string{k.ID, k.Tenant, plain.Age(k.Created), k.URL, strings.Join(k.Agents, ", ")}
			})
	})
}
