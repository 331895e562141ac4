package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
)

func (a *app) messageAsk() *cobra.Command {
	var send bus.Send
	var wait timeout
	var steer, noWait bool
	var group groupFlags
	cmd := a.verb(&cobra.Command{
		Use:   "ask TO [TEXT]",
		Short: "Send a question and print its answer",
		Long: `Sends TEXT, or else stdin, and prints the recipient's reply, or else the last text of the
turn that took it. The question waits for a running turn to end. If the wait runs out,
the question stands, and its answer arrives as mail. TO may be a list, as a,b,c.`,
		Example: `
  supercode message ask reviewer 'Is the change in HEAD safe to ship?'
  id=$(supercode message ask worker --no-wait < task.md); supercode message wait "$id"`,
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(ctx context.Context, args []string) error {
		if steer && (send.Queue || send.AfterTurn) {
			return bus.Errorf(bus.Invalid, "give only one of --steer, --queue and --after-turn")
		}
		send.AfterTurn = send.AfterTurn || !steer && !send.Queue
		words, err := group.address(&send, args)
		if err != nil {
			return err
		}
		if err := a.compose(&send, words); err != nil {
			return err
		}
		defer noteUnreadStdin(words)
		if noWait {
			return a.askAndGo(ctx, send)
		}
		defer a.reportWhileWaiting(answerAdvice)()
		waiter, err := a.newWaiter(ctx, wait)
		if err != nil {
			return err
		}
		defer waiter.Close()
		progress, err := waiter.Ask(ctx, send)
		if err != nil {
			return err
		}
		if len(progress.Each) == 0 {
			return a.printAnswer(ctx, waiter, progress, false)
		}
		var ids []string
		for _, ask := range progress.Each {
			ids = append(ids, ask.ID)
		}
		return a.awaitAll(ctx, waiter, ids)
	})
	group.register(cmd)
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
	if err := a.printEach(progress, func(p bus.Progress) string { return p.ID }); err != nil {
		return unprinted(err, answerAdvice(progress.ID))
	}
	return anyFellShort(progress, func(p bus.Progress) string { return plain.Progress(p) + "\n" + plain.DoNotResend })
}
