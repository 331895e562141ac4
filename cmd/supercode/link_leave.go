package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) linkLeave() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "leave",
		Short: "End this machine's links; mail that waits for them fails",
		Long: `Disconnects from the hub and forgets the credential. On the hub, it stops listening
and ends every machine's credential.`,
		Example: "  supercode link leave",
		Args:    arguments(0, 0),
	}, func(ctx context.Context, _ []string) error {
		ended, err := client.Request(ctx, a.line, bus.LeaveLinks, bus.None{})
		if err != nil {
			return err
		}
		if len(ended.Machines) == 0 {
			return result(a, ended, "this machine has no links")
		}
		return result(a, ended, "left %s%s", strings.Join(ended.Machines, ", "), failedMail(ended))
	})
}
