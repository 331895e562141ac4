package main

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) wait() *cobra.Command {
	var limit timeout
	cmd := a.verb(&cobra.Command{
		Use:   "wait [NAME...]",
		Short: "Wait until agents have nothing left to do",
		Long: "Waits for those agents and their workers, or for all; in a session, for its workers. It outlasts a restart of the daemon.\n" +
			"It exits with 4 if one needs the owner, or the time runs out. To wait for one answer, use `supercode message wait ID`.",
		Example: `
  supercode wait && supercode log --since 8h
  supercode wait reviewer tester --timeout 30m`,
		Args:              arguments(0, many),
		ValidArgsFunction: a.names(anyPosition, isAnyone),
	}, func(ctx context.Context, names []string) error {
		report, err := a.awaitIdle(ctx, names, limit.deadline(0))
		if err != nil {
			return err
		}
		if err := list(a, report.Agents, "There are no agents to wait for.", peerHeading(), peerCells); err != nil {
			return err
		}
		var short []string
		if len(report.Working) > 0 {
			short = append(short, "Not finished: "+strings.Join(report.Working, ", ")+".")
		}
		if len(report.NeedsOwner) > 0 {
			short = append(short, "The owner is needed:", strings.TrimSuffix(formatProblems(report.NeedsOwner), "\n"))
		}
		if short == nil {
			return nil
		}
		return &shortfall{exitShort, strings.Join(short, "\n")}
	})
	timeoutFlag(cmd, &limit, "no limit")
	return cmd
}

func (a *app) awaitIdle(ctx context.Context, names []string, deadline time.Time) (report bus.IdleReport, err error) {
	q := bus.IdleQuery{Names: names, Waiter: nats.InboxPrefix + "idle." + bus.RandomHex(12)}
	err = a.line.Repeat(ctx, deadline, func(ctx context.Context, c *client.Client) error {
		q.Timeout = client.Left(deadline)
		if _, err := c.Conn().SubscribeSync(q.Waiter); err != nil {
			return err
		}
		report, err = client.Call(ctx, c, bus.AwaitIdle, q)
		return err
	})
	return report, err
}
