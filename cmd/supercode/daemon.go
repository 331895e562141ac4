package main

import (
	"github.com/spf13/cobra"
)

func (a *app) daemon() *cobra.Command {
	return group("daemon", "Look after the daemon, which starts by itself", `
  supercode daemon status
  supercode daemon restart`,
		a.daemonStatus(),
		a.daemonStart(),
		a.daemonStop(),
		a.daemonRestart(),
		a.daemonLogs(),
		a.daemonRebuild(),
		a.daemonBackup(),
		a.daemonRestore(),
	)
}
