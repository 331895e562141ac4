package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/handlers/harness/all"
)

func (a *app) agentAdopt() *cobra.Command {
	var env environmentFlags
	cmd := a.verb(&cobra.Command{
		Use:   "adopt SESSION [NAME]",
		Short: "Host a session whose terminal was closed",
		Long: `Makes the session a hosted agent, which its next mail resumes. SESSION is a name or an address
from ` + "`supercode who --all`" + `, or the harness's own id. This shell's variables are saved, as by create.`,
		Example: `
  supercode who --all
  supercode agent adopt claude-code-shop reviewer`,
		Args:              arguments(1, 2),
		ValidArgsFunction: a.names(firstPosition, isSession),
	}, func(ctx context.Context, args []string) error {
		if err := a.ownerOnly(ctx); err != nil {
			return err
		}
		session, err := a.findSession(ctx, args[0])
		if err != nil {
			return err
		}
		adoption := bus.Adoption{Session: session.Address, Name: strings.Join(args[1:], "")}
		variables, err := env.capture(adoption.Name, all.InfoOf(session.Harness))
		if err != nil {
			return err
		}
		adoption.Environment, err = a.saveEnvironment(ctx, all.Environment(os.Environ(), session.Harness, variables))
		if err != nil {
			return err
		}
		defer time.AfterFunc(5*time.Second, func() { note("Waiting for %s to let go of the session, which can take a minute.", session.Harness) }).Stop()
		report, err := client.Request(ctx, a.line, bus.AdoptSession, adoption)
		if err != nil {
			return a.discardEnvironment(adoption.Environment, err)
		}
		return result(a, report, "adopted %s (%s)  %s", report.Name, report.Harness, report.Address)
	})
	env.register(cmd)
	return cmd
}

// findSession resolves a recipient, or else the id that a harness prints when it exits.
func (a *app) findSession(ctx context.Context, typed string) (bus.Peer, error) {
	peer, err := client.Request(ctx, a.line, bus.FindPeer, bus.Target{Name: typed})
	if bus.CodeOf(err) != bus.NotFound {
		return peer, err
	}
	peers, _ := client.Request(ctx, a.line, bus.ListPeers, bus.Who{All: true}) // the first refusal will do
	if i := slices.IndexFunc(peers, func(p bus.Peer) bool {
		return p.Machine == "" && strings.EqualFold(p.SessionID, strings.TrimSpace(typed))
	}); i >= 0 {
		return peers[i], nil
	}
	return peer, err
}
