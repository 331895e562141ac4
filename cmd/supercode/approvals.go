package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) approvals() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "approvals [ID]",
		Short: "Show the requests that wait for you, in full",
		Example: `
  supercode approvals
  supercode approvals a-3`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.approvalIDs(),
	}, func(ctx context.Context, args []string) error {
		requests, err := client.Request(ctx, a.line, bus.ListApprovals, bus.None{})
		if err != nil {
			return err
		}
		if len(args) == 1 {
			requests = slices.DeleteFunc(requests, func(r bus.Approval) bool { return r.ID != bus.ApprovalID(args[0]) })
			if len(requests) == 0 {
				return bus.NoApproval(args[0])
			}
		}
		if len(requests) == 0 {
			return result(a, []bus.Approval{}, "No request is waiting.")
		}
		texts := make([]string, len(requests))
		for i, request := range requests {
			texts[i] = formatApproval(request)
		}
		return result(a, requests, "%s", strings.Join(texts, "\n"))
	})
}

// formatApproval cuts nothing, and shows control characters even in a pipe: the owner must see all that is asked.
func formatApproval(r bus.Approval) string {
	return plain.Text(fmt.Sprintf("── %s  %s  %s  %s ago\n%s%s\n$ %s\n$ supercode deny %[1]s\n",
		r.ID, r.Agent, r.Kind, plain.Age(r.Since), endLine(r.Summary), plain.Indent(r.Request), r.Remedy()))
}
