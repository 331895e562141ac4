package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
)

func (a *app) messageSend() *cobra.Command {
	var interrupt bool
	var group groupFlags
	cmd := a.sender(&cobra.Command{
		Use:   "send TO [TEXT]",
		Short: "Send a message",
		Long: `Sends TEXT, or stdin if there is no TEXT, and says how far it got. The message steers
a running turn, wakes an idle session and resumes a stopped agent. TO may be a list, as a,b,c.`,
		Example: `
  supercode message send reviewer 'The branch is ready.'
  supercode message send --repo 'I am rebasing main.'
  git diff | supercode message send reviewer --subject 'Please review' --until delivered`,
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(send *bus.Send, args []string) ([]string, error) {
		send.Interrupt = interrupt
		return group.address(send, args)
	})
	group.register(cmd)
	cmd.Flags().BoolVar(&interrupt, "interrupt", false, "end a hosted agent's running turn, and start one with this")
	return cmd
}

// sender completes a verb that sends. address takes from the arguments whom it is for, and gives those of its text.
func (a *app) sender(cmd *cobra.Command, address func(*bus.Send, []string) ([]string, error)) *cobra.Command {
	var send bus.Send
	var wait timeout
	cmd.Args = arguments(1, many)
	sendFlags(cmd, &send)
	cmd.Flags().StringVar((*string)(&send.Until), "until", "", "wait until it is `stored|handed|delivered` (default: the first attempt)")
	completeFlag(cmd, "until", string(bus.Stored), string(bus.Handed), string(bus.Delivered))
	timeoutFlag(cmd, &wait, "10s, or no limit with --until")
	return a.verb(cmd, func(ctx context.Context, args []string) error {
		words, err := address(&send, args)
		if err != nil {
			return err
		}
		if err := a.compose(&send, words); err != nil {
			return err
		}
		defer noteUnreadStdin(words)
		if send.Until == bus.Handed || send.Until == bus.Delivered {
			defer a.reportWhileWaiting(followAdvice)()
		}
		progress, err := a.line.Send(ctx, send, wait.deadline(0))
		if err != nil {
			return err
		}
		if err := a.printEach(progress, func(p bus.Progress) string { return p.ID + " " + plain.Progress(p) }); err != nil {
			return unprinted(err, followAdvice(progress.ID))
		}
		return anyFellShort(progress, func(p bus.Progress) string { return plain.DoNotResend + " " + followAdvice(p.ID) })
	})
}

func followAdvice(id string) string { return "`supercode message show " + id + "` follows it." }

// unprinted is the end of a verb whose message is stored, but whose result could not be written.
func unprinted(err error, advice string) error {
	return &shortfall{exitShort, fmt.Sprintf("supercode: %v\n%s %s", err, plain.DoNotResend, advice)}
}

func sendFlags(cmd *cobra.Command, send *bus.Send) {
	flags := cmd.Flags()
	flags.StringVar(&send.Subject, "subject", "", "a short `title`")
	flags.StringVar(&send.Key, "key", "", "the same sender and `key` give the same message, so a retry is safe")
	flags.BoolVar(&send.Queue, "queue", false, "steer a running turn, but leave an idle or stopped session alone")
	flags.BoolVar(&send.AfterTurn, "after-turn", false, "do not steer: wait for the running turn to end")
}

// compose finishes a message, and refuses what it can before it reads stdin or starts a daemon.
func (a *app) compose(send *bus.Send, words []string) (err error) {
	send.Until = bus.State(strings.ToLower(string(send.Until)))
	if err := send.CheckOptions(); err != nil {
		return err
	}
	send.As, send.Source = a.as, bus.Argument
	if meanStdin(words) && !isTerminal(os.Stdin) {
		send.Source = bus.Piped
	}
	send.Body, err = readBody(words)
	return err
}

// fellShort is nil for a message that came as far as asked. advice is for one that may yet.
func fellShort(progress bus.Progress, advice string) error {
	switch {
	case progress.State == bus.MailFailed:
		return &shortfall{exitFailed, fmt.Sprintf("supercode: %s %s", progress.ID, plain.Progress(progress))}
	case progress.Reached:
		return nil
	}
	return &shortfall{exitShort, advice}
}
