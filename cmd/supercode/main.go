// Command supercode carries mail between coding agents. It is a client of
// supercoded, which it starts when it needs one.
//
//go:debug containermaxprocs=0
package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"supercode/bus"
	_ "supercode/cmd/supercode/early"
)

func main() {
	a := &app{}
	os.Exit(a.finish(a.execute(context.Background(), os.Args[1:])))
}

// root is the command tree. Every run builds all of it, so a verb's constructor does nothing but describe the verb.
func (a *app) root() *cobra.Command {
	root := group("supercode", "Hand work to a team of coding agents, and walk away", `
  supercode setup    # once, so that the sessions in your own terminals can send mail
  supercode who
  supercode agent spawn lead 'Split the parser fix among workers, then merge.' --harness claude-code
  supercode message ask lead 'How far are you?'
  supercode status   # what is stuck, and what clears it`,
		a.who(),
		a.whoami(),
		a.status(),
		a.dismiss(),
		a.log(),
		a.usage(),
		a.wait(),
		a.top(),
		a.web(),
		a.attach(),
		a.message(),
		a.agent(),
		a.openAgent(),
		a.name(),
		a.approvals(),
		a.approve(),
		a.deny(),
		a.setup(),
		a.doctor(),
		a.mcp(),
		a.provider(),
		a.link(),
		a.erase(),
		a.daemon(),
		a.bus(),
		a.version(),
		a.completion(),
	)
	root.Version = bus.Version
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	return root
}
