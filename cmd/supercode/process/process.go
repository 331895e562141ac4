// Package process is what every client process needs, whether it runs in the CLI's
// program or in the daemon's: who it is, and its line to the daemon.
package process

import (
	"fmt"
	"os"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness/all"
	"supercode/handlers/sessions/caller"
)

// ExitFailed is the exit status of a failure.
const ExitFailed = 5

// Caller derives who runs this process. meta is an MCP request's _meta, or nil.
func Caller(meta []byte) bus.Caller {
	harnesses := all.Harnesses()
	derived := caller.Derive(harnesses, proc.Ancestors(), os.Getenv, meta)
	if derived.Session == nil {
		derived.LeftBy = caller.LeftBy(harnesses, os.Getenv, proc.Orphan)
	}
	return derived
}

// Line reaches the daemon as whoever runs this process. It connects on first use.
func Line(say func(string)) (client.Line, error) {
	dir, err := home.Find()
	kept := func() bool { return proc.Kept(os.Getpid(), dir) }
	return client.NewLine(dir, client.LineOptions{Say: say, Hosted: proc.Guarded, Kept: kept}).For(Caller(nil)), err
}

// Say puts a line on stderr, under the program's name.
func Say(text string) { fmt.Fprintln(os.Stderr, "supercode:", plain.Text(text)) }
