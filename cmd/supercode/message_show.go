package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) messageShow() *cobra.Command {
	var onlyBody bool
	cmd := a.verb(&cobra.Command{
		Use:   "show ID",
		Short: "Show a message, its receipts and what it waits for",
		Example: `
  supercode message show m-5f0c1e9a7b3d4c2e8a6f1b0d
  supercode message show m-5f0c1e9a7b3d4c2e8a6f1b0d --body | git apply`,
		Args: arguments(1, 1),
	}, func(ctx context.Context, args []string) error {
		id, err := bus.ParseMessageID(args[0])
		if err != nil {
			return err
		}
		report, err := client.Request(ctx, a.line, bus.ShowMessage, bus.Lookup{ID: id})
		if err != nil {
			return err
		}
		if onlyBody && !a.json {
			return writeBody(report.Body)
		}
		return result(a, report, "%s", formatReport(report))
	})
	cmd.Flags().BoolVar(&onlyBody, "body", false, "print only the body")
	return cmd
}

func formatReport(r bus.Report) string {
	var out strings.Builder
	out.WriteString(formatMessage(r.Message))
	fmt.Fprintf(&out, "── %s\n", plain.Progress(bus.Progress{ToName: r.ToName, State: r.State, Reason: r.Reason}))
	for _, receipt := range r.Receipts {
		about := fmt.Sprint(receipt.State, " ", receipt.Door, " ", receipt.Outcome, " ", receipt.Answer)
		if receipt.Outcome == bus.OutcomeWaiting {
			about = string(receipt.State)
		}
		if about = plain.Line(about); receipt.Reason != "" {
			about += ": " + plain.Line(receipt.Reason)
		}
		fmt.Fprintf(&out, "%s  %s\n", receipt.At.Local().Format(time.StampMilli), about)
	}
	for _, text := range r.Progress {
		fmt.Fprintf(&out, "── progress\n%s", endLine(text))
	}
	if r.Answer != "" {
		fmt.Fprintf(&out, "── the answer (%s)\n%s", plain.Words(r.AnswerKind), endLine(r.Answer))
	}
	return out.String()
}
