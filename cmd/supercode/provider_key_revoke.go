package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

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
