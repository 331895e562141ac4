package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) messageWatch() *cobra.Command {
	var wait timeout
	cmd := a.verb(&cobra.Command{
		Use:   "watch [NAME]",
		Short: "Follow mail events as they happen",
		Long:  "Prints a line for each step of everybody's mail, or of the mail for NAME. It marks nothing as read,\nand misses nothing when the daemon restarts. A session sees only its own mail and its workers', and not the text of what it receives.",
		Example: `
  supercode message watch
  supercode message watch reviewer --json | jq -r 'select(.type == "mail.stored").message.body'`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(ctx context.Context, args []string) error {
		mailbox, whose := "", "all mail"
		if len(args) == 1 {
			peer, err := client.Request(ctx, a.line, bus.FindPeer, bus.Target{Name: args[0]})
			if err != nil {
				return err
			}
			mailbox, whose = peer.Mailbox, "mail for "+peer.Name
		}
		if wait.set {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, wait.end)
			defer cancel()
		}
		return a.line.WatchMail(ctx, mailbox, func() { note("Watching %s.", whose) }, a.printEvent)
	})
	timeoutFlag(cmd, &wait, "no limit")
	return cmd
}

func (a *app) printEvent(event bus.Sequenced) error {
	about := string(event.Type)
	if m := event.Message; m != nil {
		about = fmt.Sprintf("%s  %-9s  %s → %s: %s", m.ID, bus.Stored, m.FromName, m.ToName, plain.Shorten(plain.Line(bus.Clip(m.Body, 1000)), 60))
	} else if r := event.Receipt; r != nil {
		about = fmt.Sprintf("%s  %-9s  %s", r.ID, r.State, plain.Line(fmt.Sprint(event.Mailbox, " ", r.Outcome, " ", r.Reason)))
	}
	return result(a, event, "%s  %s", event.At.Local().Format(time.TimeOnly), about)
}
