package main

import "supercode/bus/client"

// serveTools leaves the MCP SDK to the daemon's program.
func serveTools() error { return client.Exec(client.ToolsProgram) }
