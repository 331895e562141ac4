package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/home"
	"supercode/handlers/harness/all"
	"supercode/handlers/harness/caller"
	"supercode/handlers/harness/proc"
)

// app is what the verbs of one run share.
type app struct {
	json bool   // --json
	as   string // --as, of the verbs that have it
	// line reaches the daemon as whoever runs us. It is set before a verb runs, and connects on first use.
	line client.Line
	// ran is true once the arguments have been accepted and the verb has begun.
	ran bool
}

// action is the work of a verb, given its positional arguments.
type action func(ctx context.Context, args []string) error

// verb completes a command with its work.
func (a *app) verb(cmd *cobra.Command, run action) *cobra.Command {
	cmd.Example = trimExample(cmd.Example)
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.ran = true
		if err := a.open(); err != nil {
			return err
		}
		return run(cmd.Context(), args)
	}
	return cmd
}

func (a *app) open() error {
	dir, err := home.Find()
	a.line = client.NewLine(dir, client.LineOptions{
		Say:    func(text string) { note("supercode: %s", text) },
		Hosted: proc.Guarded,
	}).For(identify(nil))
	return err
}

// identify derives the caller. meta is an MCP request's _meta, or nil.
func identify(meta []byte) bus.Caller {
	return caller.Derive(all.Harnesses(), proc.Ancestors(), os.Getenv, meta)
}

// self is the mailbox that the caller acts as.
func (a *app) self(ctx context.Context) (bus.Peer, error) {
	return client.Request(ctx, a.line, bus.FindPeer, bus.Target{As: a.as})
}

// ownerOnly guards what the CLI does by itself; the daemon guards its own routes. It starts no daemon.
func (a *app) ownerOnly(ctx context.Context) error {
	inSession := a.line.Caller().Session != nil
	switch _, err := a.line.Running(); {
	case errors.Is(err, client.ErrNoDaemon):
	case err != nil:
		return err
	case !inSession:
		self, err := a.self(ctx)
		if err != nil {
			return err
		}
		inSession = !self.Owner
	}
	if inSession {
		return bus.ErrOwnerOnly
	}
	return nil
}

func (a *app) asFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&a.as, "as", "", "act as the plain mailbox `NAME`")
	_ = cmd.RegisterFlagCompletionFunc("as", a.names(anyPosition, isPlainMailbox)) // the flag exists
}
