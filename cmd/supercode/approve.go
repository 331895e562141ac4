package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) approve() *cobra.Command {
	var answers []string
	var forSession bool
	cmd := a.verb(&cobra.Command{
		Use:   "approve ID",
		Short: "Allow a request, or answer a question",
		Example: `
  supercode approve a-3
  supercode approve a-4 --answer 'Use PostgreSQL.'
  supercode approve a-5 --answer no --answer yes`,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.approvalIDs(),
	}, func(ctx context.Context, args []string) error {
		decision := bus.Allow
		if forSession {
			decision = bus.AllowForSession
		}
		return a.decide(ctx, bus.Verdict{ID: args[0], Decision: decision, Answers: answers}, "approved")
	})
	cmd.Flags().BoolVar(&forSession, "for-session", false, "also allow requests like it for the rest of the session")
	cmd.Flags().StringArrayVar(&answers, "answer", nil, "the `text` that answers a question (one for each question, in order)")
	return cmd
}

func (a *app) decide(ctx context.Context, verdict bus.Verdict, done string) error {
	request, err := client.Request(ctx, a.line, bus.AnswerApproval, verdict)
	if err != nil {
		return err
	}
	return result(a, request, "%s %s for %s: %s", done, request.ID, request.Agent, plain.Shorten(plain.Line(request.Summary), 100))
}
