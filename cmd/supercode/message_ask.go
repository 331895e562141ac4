package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
)

func (a *app) messageAsk() *cobra.Command {
	var send bus.Send
	var wait timeout
	var steer, noWait bool
	cmd := a.verb(&cobra.Command{
		Use:   "ask TO [TEXT]",
		Short: "Send a question and print its answer",
		Long: `Sends TEXT, or else stdin, and prints the recipient's reply, or else the last text of the
turn that took it. The question waits for a running turn to end. If the wait runs out,
the question stands, and its answer arrives as mail.`,
		Example: `
  supercode message ask reviewer 'Is the change in HEAD safe to ship?'
  id=$(supercode message ask worker --no-wait < task.md); supercode message wait "$id"`,
		Args:              arguments(1, many),
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(ctx context.Context, args []string) error {
		if steer && (send.Queue || send.AfterTurn) {
			return bus.Errorf(bus.Invalid, "give only one of --steer, --queue and --after-turn")
		}
		send.To, send.AfterTurn = args[0], send.AfterTurn || !steer && !send.Queue
		if err := a.compose(&send, args[1:]); err != nil {
			return err
		}
		defer noteUnreadStdin(args[1:])
		if noWait {
			return a.askAndGo(ctx, send)
		}
		defer a.accompany(answerAdvice)()
		waiter, err := a.newWaiter(ctx, wait)
		if err != nil {
			return err
		}
		defer waiter.Close()
		progress, err := waiter.Ask(ctx, send)
		if err != nil {
			return err
		}
		return a.printAnswer(ctx, waiter, progress, false)
	})
	sendFlags(cmd, &send)
	cmd.Flags().BoolVar(&steer, "steer", false, "join a running turn instead of waiting for its end")
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "print the question's id and return")
	timeoutFlag(cmd, &wait, answerTimeouts)
	return cmd
}

func (a *app) askAndGo(ctx context.Context, send bus.Send) error {
	send.Ask, send.Until = true, bus.Stored
	progress, err := a.line.Send(ctx, send, time.Time{})
	if err != nil {
		return err
	}
	if err := result(a, progress, "%s", progress.ID); err != nil {
		return unprinted(err, answerAdvice(progress.ID))
	}
	return fellShort(progress, fmt.Sprintf("%s\n%s", plain.Progress(progress), plain.DoNotResend))
}
