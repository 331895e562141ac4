package main

import (
	"context"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"supercode/bus/client"
	"supercode/cmd/supercode/transcript"
)

func (a *app) attach() *cobra.Command {
	var observe bool
	cmd := a.verb(&cobra.Command{
		Use:   "attach NAME",
		Short: "Watch an agent live, and talk to it",
		Long: "Shows the history, then text, tool calls and mail as they happen. Type to send or steer; Esc interrupts;\n" +
			"Ctrl+C detaches, and the agent goes on. Without a terminal it only prints: text, or events with --json.",
		Example: `
  supercode attach reviewer
  supercode attach reviewer --json | jq -j 'select(.kind == "text_delta").payload.text'`,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isHosted),
	}, func(ctx context.Context, args []string) error {
		if !a.interactive() {
			return a.follow(ctx, args[0])
		}
		// A refusal gets its exit status here.
		if _, err := transcript.Endpoint(ctx, a.line, args[0], observe); err != nil {
			return err
		}
		return client.Exec(client.ViewProgram, "attach", args[0], strconv.FormatBool(observe))
	})
	cmd.Flags().BoolVar(&observe, "observe", false, "only watch")
	return cmd
}

// interactive reports whether a full-screen view can be shown.
func (a *app) interactive() bool {
	return !a.json && isTerminal(os.Stdin) && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb"
}
