package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

// Where on a command line a completion applies.
const (
	firstPosition = false
	anyPosition   = true
)

func isAnyone(bus.Peer) bool         { return true }
func isAgent(p bus.Peer) bool        { return p.Agent != "" && !p.Owner }
func isHosted(p bus.Peer) bool       { return isAgent(p) && p.Harness != "" }
func isPlainMailbox(p bus.Peer) bool { return p.Harness == "" && p.Machine == "" }
func isSession(p bus.Peer) bool      { return p.SessionID != "" }

// names completes the names of the peers that keep accepts.
func (a *app) names(anywhere bool, keep func(bus.Peer) bool) cobra.CompletionFunc {
	return completer(a, anywhere, bus.ListPeers, func(p bus.Peer) (string, string) {
		if !keep(p) {
			return "", ""
		}
		if isPlainMailbox(p) {
			return p.Name, "mailbox"
		}
		return p.Name, p.Harness + " " + string(p.State)
	})
}

func (a *app) approvalIDs() cobra.CompletionFunc {
	return completer(a, firstPosition, bus.ListApprovals, func(r bus.Approval) (string, string) {
		return r.ID, r.Agent + ": " + plain.Shorten(r.Summary, 60)
	})
}

// completer offers the rows of a query. It starts no daemon, and offers nothing if none answers at once.
func completer[Request, Row any](a *app, anywhere bool, route bus.Route[Request, []Row], offer func(Row) (word, about string)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) > 0 && !anywhere || a.open() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		c, err := a.line.Running()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		var everything Request
		rows, _ := client.Call(ctx, c, route, everything)
		for _, row := range rows {
			if word, about := offer(row); word != "" && strings.HasPrefix(strings.ToLower(word), strings.ToLower(typed)) {
				words = append(words, cobra.CompletionWithDesc(word, plain.Line(about)))
			}
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func completeFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}
