package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) agentShow() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:               "show NAME",
		Short:             "Print an agent's settings, open tasks and workers",
		Long:              "Prints the names of its saved variables, never their values.",
		Example:           "  supercode agent show reviewer",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.names(firstPosition, isAgent),
	}, func(ctx context.Context, args []string) error {
		report, err := client.Request(ctx, a.line, bus.ShowAgent, bus.Target{Name: args[0]})
		if err != nil {
			return err
		}
		return a.printAgent(report)
	})
}

func (a *app) printAgent(r bus.AgentReport) error {
	var text strings.Builder
	row := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-13s%s\n", label, plain.Line(value))
		}
	}
	row("name", r.Name)
	row("address", r.Address)
	row("description", r.Description)
	if r.Harness == "" {
		row("harness", "none: it is a plain mailbox")
	} else {
		row("harness", r.Harness)
		row("state", strings.TrimSuffix(string(r.State)+": "+r.Reason, ": "))
		row("directory", tilde(r.Cwd))
	}
	row("branch", r.Branch)
	row("parent", r.Parent)
	if r.MaxTokens > 0 {
		row("tokens", fmt.Sprintf("%d of %d, with its workers", r.TeamTokens, r.MaxTokens))
	}
	row("session", r.SessionID)
	row("model", r.Model)
	row("credential", r.Credential)
	row("arguments", quoteAll(r.Args))
	row("freedom", r.Freedom)
	row("accepts from", strings.Join(r.AcceptFrom, ", "))
	row("fallback", string(r.Fallback))
	if r.Handover.From != "" {
		row("handed over", fmt.Sprintf("from %s, %s ago, since %s", r.Handover.From, plain.Age(r.Handover.At), r.Handover.Reason))
	}
	row("variables", strings.Join(r.Variables, " "))
	row("workers", strings.Join(r.Workers, ", "))
	for _, task := range r.Tasks {
		row("task", fmt.Sprintf("%s from %s, %s for %s %s", task.ID, task.From, task.State, plain.Age(task.Since), plain.Shorten(task.Text, 60)))
	}
	return result(a, r, "%s", text.String())
}

func quoteAll(words []string) string {
	var quoted []string
	for _, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			word = strconv.Quote(word)
		}
		quoted = append(quoted, word)
	}
	return strings.Join(quoted, " ")
}
