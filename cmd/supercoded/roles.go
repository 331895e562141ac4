package main

import (
	"os"

	"supercode/bus/client"
	"supercode/bus/sys/proc"
	"supercode/cmd/supercode/process"
	"supercode/cmd/supercoded/tools"
	"supercode/cmd/supercoded/view"
	"supercode/handlers/harness/all"
	"supercode/handlers/sessions/keeper"
)

// roles is what this program is, in place of the daemon, when it is started under one of these names.
var roles = map[string]func(args []string) error{
	proc.KeeperName:     func(args []string) error { return keeper.Main(args, all.Find) },
	proc.GuardianName:   guard,
	proc.LauncherName:   guard,
	client.ToolsProgram: func([]string) error { return tools.Serve() },
	client.ViewProgram:  view.Show,
}

func guard([]string) error {
	proc.Guard()
	return nil
}

// play runs a role, and gives the exit status.
func play(role func(args []string) error) int {
	proc.Rename(os.Args[0]) // or `pkill supercoded` would end it along with the daemon
	if err := role(os.Args[1:]); err != nil {
		process.Say(err.Error())
		return process.ExitFailed
	}
	return 0
}
