package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) link() *cobra.Command {
	return group("link", "Carry mail to and from other machines", `
  supercode link listen :7422             # on the hub
  supercode link invite laptop            # on the hub; prints a token
  supercode link join TOKEN               # on the laptop
  supercode link allow laptop reviewer    # on the hub`,
		a.linkListen(),
		a.linkInvite(),
		a.linkJoin(),
		a.linkAllow(),
		a.linkList(),
		a.linkRevoke(),
		a.linkLeave(),
	)
}

func (a *app) linkListen() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "listen ADDR",
		Short: "Make this machine the hub that others join",
		Long: `Listens for other machines on HOST:PORT, or with :PORT on every interface, now and
whenever the daemon starts. Connections use TLS, and need an invitation.`,
		Example: "  supercode link listen :7422",
		Args:    arguments(1, 1),
	}, func(ctx context.Context, args []string) error {
		hub, err := client.Request(ctx, a.line, bus.ListenForLinks, bus.Listening{Address: args[0]})
		if err != nil {
			return err
		}
		return result(a, hub, "%s is the hub, on %s; add a machine with `supercode link invite MACHINE`", hub.Machine, hub.Address)
	})
}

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

func failedMail(ended bus.Unlinked) string {
	if ended.Failed == 0 {
		return ""
	}
	return fmt.Sprintf("; messages that failed with the link: %d", ended.Failed)
}
