package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/envelope"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness/all"
)

type inboxOptions struct {
	read bus.Read
	peek bool
	wait timeout
}

func (a *app) messageInbox() *cobra.Command {
	var o inboxOptions
	cmd := a.verb(&cobra.Command{
		Use:   "inbox",
		Short: "Read your unread mail, oldest first",
		Long: `Prints unread mail, which counts as read once all of it has been printed.
To look at only some, use --limit or --peek: head takes more than it shows.`,
		Example: `
  supercode message inbox
  supercode message inbox --as ci --wait --limit 1 --json | jq -r '.[0].body'`,
		Args: arguments(0, 0),
	}, func(ctx context.Context, _ []string) error { return a.inbox(ctx, o) })
	flags := cmd.Flags()
	flags.IntVar(&o.read.Limit, "limit", 50, "print at most `N` messages")
	flags.BoolVar(&o.peek, "peek", false, "leave the messages unread")
	flags.BoolVar(&o.read.All, "all", false, "include mail that was read, held or failed")
	flags.BoolVar(&o.read.Wait, "wait", false, "wait until there is some")
	timeoutFlag(cmd, &o.wait, "no limit")
	return cmd
}

func (a *app) inbox(ctx context.Context, o inboxOptions) error {
	if o.read.Limit < 1 {
		return bus.Errorf(bus.Invalid, "--limit must be at least 1")
	}
	harness, err := a.readingHarness(ctx)
	if err != nil {
		return err
	}
	forModel := harness != ""
	if forModel {
		o.read.Budget = all.ResultBudget(harness)
	}
	loan := a.line.NewLoan(a.as)
	defer loan.Close()
	page, err := loan.Read(ctx, o.read, o.peek, o.wait.deadline(0))
	if err != nil && (!o.read.Wait || !o.wait.set || !errors.Is(err, client.ErrNoReply)) {
		return err
	}
	count := len(page.Messages)
	if forModel && count > 0 {
		err = write(envelope.Render(page.Messages, 0, envelope.Shell, time.Now()) + "\n")
	} else {
		err = a.printPages(page, func(after uint64) (bus.Page, error) {
			if count >= o.read.Limit || forModel {
				return bus.Page{}, nil
			}
			page, err = loan.Read(ctx, bus.Read{Limit: o.read.Limit - count, After: after, All: o.read.All}, o.peek, time.Time{})
			count += len(page.Messages)
			return page, err
		})
	}
	if err != nil {
		return err
	}
	if err := loan.Settle(ctx); err != nil {
		return err
	}
	switch {
	case count == 0 && page.Remaining > 0:
		note("%s", plain.TooLongToFetch)
	case count == 0 && o.read.Wait:
		return &shortfall{exitShort, "No mail arrived in time " + a.whose(ctx) + "."}
	case count == 0 && !a.json:
		note("No unread mail %s.", a.whose(ctx))
	case page.Remaining > 0 && (o.peek || o.read.All):
		note("%d more remain; a higher --limit shows them.", page.Remaining)
	case page.Remaining > 0:
		note("%d more remain; run it again to read them.", page.Remaining)
	}
	return nil
}

// whose names the inbox and its home, so that a shell that has lost SUPERCODE_HOME is noticed. It starts no daemon.
func (a *app) whose(ctx context.Context) string {
	where := "in " + string(a.line.Home())
	if _, err := a.line.Running(); err != nil {
		return where
	}
	self, err := a.self(ctx)
	if err != nil {
		return where
	}
	return "for " + self.Name + " " + where
}

// readingHarness gives the harness to whose model the output goes, which gets mail in envelopes, or else "".
func (a *app) readingHarness(ctx context.Context) (string, error) {
	if a.json || a.as != "" {
		return "", nil
	}
	self, err := a.self(ctx)
	return self.Harness, err
}
