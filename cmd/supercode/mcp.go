package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"supercode/bus/client"
)

func (a *app) mcp() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "mcp",
		Short:   "Serve the MCP tools on stdin and stdout",
		Long:    "Serves the MCP tools to the harness that runs it. Hosted agents get them by themselves.",
		Example: "  claude mcp add supercode -- supercode mcp",
		Args:    arguments(0, 0),
	}, func(context.Context, []string) error {
		if isTerminal(os.Stdin) {
			note("Waiting for an MCP client on stdin. This command is for a harness to run; Ctrl-D ends it.")
		}
		return client.Exec(client.ToolsProgram)
	})
}
