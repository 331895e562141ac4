package main

import "github.com/spf13/cobra"

func (a *app) message(args []string) *cobra.Command {
	cmd := group("message", "Send, read and follow mail", `
  supercode message send reviewer 'The branch is ready.'
  supercode message inbox`, upTo(args,
		a.messageSend,
		a.messageAsk,
		a.messageWait,
		a.messageReply,
		a.messageInbox,
		a.messageShow,
		a.messageThread,
		a.messageWatch,
		a.messageCancel,
		a.messageRelease,
		func() *cobra.Command {
			return a.peers("list", "List who can be sent mail, as `who` does", "supercode message list", isAnyone)
		},
	)...)
	a.asFlag(cmd)
	return cmd
}
