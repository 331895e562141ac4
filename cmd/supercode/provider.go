package main

import (
	"github.com/spf13/cobra"
)

func (a *app) provider() *cobra.Command {
	const example = `
  supercode provider key create phone
  supercode provider key list
  supercode provider key revoke phone`
	return group("provider", "Let a remote app drive agents over HTTP", example,
		group("key", "Make, list and revoke the provider API's keys", example, a.keyCreate(), a.keyList("provider key"), a.keyRevoke("provider key")),
		a.keyList("provider"),
		a.keyRevoke("provider"),
	)
}
