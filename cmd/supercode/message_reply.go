package main

import (
	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) messageReply() *cobra.Command {
	var progress bool
	cmd := a.sender(&cobra.Command{
		Use:   "reply ID [TEXT]",
		Short: "Answer a message, in its thread",
		Example: `
  supercode message reply m-5f0c1e9a7b3d4c2e8a6f1b0d 'Yes, ship it.'
  supercode message reply m-5f0c1e9a7b3d4c2e8a6f1b0d --progress 'Half of the tests have run.'`,
	}, func(send *bus.Send, args []string) (_ []string, err error) {
		send.Progress = progress
		send.ReplyTo, err = bus.ParseMessageID(args[0])
		return args[1:], err
	})
	cmd.Flags().BoolVar(&progress, "progress", false, "report on an ask without answering it; this wakes nobody")
	return cmd
}
