package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) provider() *cobra.Command {
	const example = `
  supercode provider key create phone
  supercode provider key list
  supercode provider key revoke phone`
	return group("provider", "Let a remote app drive agents over HTTP", example,
		group("key", "Make, list and revoke the provider API's keys", example, a.keyCreate(), a.keyList("provider key"), a.keyRevoke("provider key")),
		a.keyList("provider"),
		a.keyRevoke("provider"),
	)
}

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

func (a *app) keyRevoke(parent string) *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "revoke ID|TENANT",
		Short:   "Revoke a key, or all of a tenant's",
		Long:    "Revokes at once, and ends the key's open streams. The tenant's agents stay, and turns that run go on.",
		Example: "  supercode " + parent + " revoke k-3fa29c01\n  supercode " + parent + " revoke phone",
		Args:    arguments(1, 1),
	}, func(ctx context.Context, args []string) error {
		keys, err := client.Request(ctx, a.line, bus.RevokeKeys, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		lines := make([]string, len(keys))
		for i, k := range keys {
			lines[i] = "revoked " + k.ID + " of " + k.Tenant
		}
		return result(a, keys, "%s", strings.Join(lines, "\n"))
	})
}
