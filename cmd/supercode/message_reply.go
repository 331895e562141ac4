package main

import (
	"github.com/spf13/cobra"

	"supercode/bus"
)

func (a *app) messageReply() *cobra.Command {
	return a.sender(&cobra.Command{
		Use:     "reply ID [TEXT]",
		Short:   "Answer a message, in its thread",
		Example: "  supercode message reply m-5f0c1e9a7b3d4c2e8a6f1b0d 'Yes, ship it.'",
	}, func(send *bus.Send, id string) (err error) {
		send.ReplyTo, err = bus.ParseMessageID(id)
		return err
	})
}
