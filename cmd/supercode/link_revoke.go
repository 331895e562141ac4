package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) linkRevoke() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "revoke MACHINE",
		Short:   "End a machine's credential and its connection; mail that waits for it fails",
		Example: "  supercode link revoke laptop",
		Args:    arguments(1, 1),
	}, func(ctx context.Context, args []string) error {
		ended, err := client.Request(ctx, a.line, bus.RevokeMachine, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		return result(a, ended, "revoked %s%s", bus.Slug(args[0]), failedMail(ended))
	})
}

func failedMail(ended bus.Unlinked) string {
	if ended.Failed == 0 {
		return ""
	}
	return fmt.Sprintf("; messages that failed with the link: %d", ended.Failed)
}
