package main

import "supercode/cmd/supercoded/tools"

// serveTools stays in this program, at a cost to its every start. macOS names a process
// after its file, so in the daemon's, `killall supercoded` would end every session's tools.
func serveTools() error { return tools.Serve() }
