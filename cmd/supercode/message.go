package main

import "github.com/spf13/cobra"

func (a *app) message() *cobra.Command {
	cmd := group("message", "Send, read and follow mail", `
  supercode message send reviewer 'The branch is ready.'
  supercode message inbox`,
		a.messageSend(),
		a.messageAsk(),
		a.messageWait(),
		a.messageReply(),
		a.messageInbox(),
		a.messageShow(),
		a.messageThread(),
		a.messageWatch(),
		a.messageCancel(),
		a.messageRelease(),
		a.messageTrusted(),
		a.messageRetry(),
		a.messageAbandon(),
		a.peers("list", "List who can be sent mail, as `who` does", "supercode message list", isAnyone),
	)
	a.asFlag(cmd)
	return cmd
}
