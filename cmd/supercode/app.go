package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/process"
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
		a.applyTimeout(cmd)
		return run(cmd.Context(), args)
	}
	return cmd
}

func (a *app) open() (err error) {
	a.line, err = process.Line(process.Say)
	return err
}

// self is the mailbox that the caller acts as.
func (a *app) self(ctx context.Context) (bus.Peer, error) {
	return client.Request(ctx, a.line, bus.FindPeer, bus.Target{As: a.as})
}

// ownerOnly guards what the CLI does by itself; the daemon guards its own routes. It starts no daemon.
func (a *app) ownerOnly(ctx context.Context) error {
	inSession := a.line.Caller().InSession()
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
