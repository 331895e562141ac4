package main

import (
	"github.com/spf13/cobra"
)

func (a *app) link() *cobra.Command {
	return group("link", "Carry mail to and from other machines", `
  supercode link listen :7422             # on the hub
  supercode link invite laptop            # on the hub; prints a token
  supercode link join TOKEN               # on the laptop
  supercode link allow laptop reviewer    # on the hub`,
		a.linkListen(),
		a.linkInvite(),
		a.linkJoin(),
		a.linkAllow(),
		a.linkList(),
		a.linkRevoke(),
		a.linkLeave(),
	)
}
