package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

// logOptions are the flags of `log`.
type logOptions struct {
	period                period
	grep                  string
	last                  int
	anyCase, follow, full bool
}

func (a *app) log() *cobra.Command {
	var o logOptions
	cmd := a.verb(&cobra.Command{
		Use:   "log [NAME]",
		Short: "Tell what happened, to one agent or to all",
		Long: "Prints mail, tasks and their results, what agents said, their tool calls, approvals, pauses and failures, oldest first.\n" +
			"A session sees only its own and its workers'. The daemon's diagnostics are in `supercode daemon logs`.",
		Example: `
  supercode log --since 22:00
  supercode log reviewer --last 20 --follow
  supercode log --grep 'flaky|timeout' --full
  supercode log --since yesterday --json | jq -r 'select(.kind == "answer").text'`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(ctx context.Context, args []string) error { return a.printLog(ctx, strings.Join(args, ""), o) })
	periodFlags(cmd, &o.period)
	cmd.Flags().StringVar(&o.grep, "grep", "", "keep the mail and output that match the regular expression `RE`")
	cmd.Flags().BoolVarP(&o.anyCase, "ignore-case", "i", false, "let --grep match capitals and small letters alike")
	cmd.Flags().IntVarP(&o.last, "last", "n", 0, "begin with the newest `N` entries")
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "go on printing what happens")
	cmd.Flags().BoolVar(&o.full, "full", false, "print texts whole, as --json does")
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	return cmd
}

func (a *app) printLog(ctx context.Context, name string, o logOptions) error {
	since, until, err := o.period.bounds(time.Now())
	if err != nil {
		return err
	}
	if o.last < 0 {
		return bus.Errorf(bus.Invalid, "--last takes a number of entries, not %d", o.last)
	}
	q := bus.HistoryQuery{Name: name, Since: since, Until: until, Grep: o.grep}
	if o.anyCase && o.grep != "" {
		q.Grep = "(?i)" + o.grep
	}
	lines := logLines{full: o.full, coloured: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	if !a.json && !o.full {
		q.Excerpt = excerptWidth
		if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && o.grep == "" {
			lines.width = width
		}
	}
	surplus, err := a.goBack(ctx, &q, o.last)
	if err != nil {
		return err
	}
	if o.follow {
		q.Wait = bus.Duration(bus.MaxHistoryWait)
	}
	for printed := 0; ; {
		page, err := a.readHistory(ctx, q)
		if err != nil {
			return err
		}
		skipped := min(surplus, len(page.Entries))
		if err := a.printEntries(&lines, page.Entries[skipped:]); err != nil {
			return err
		}
		q.After, surplus, printed = page.Next, surplus-skipped, printed+len(page.Entries)
		if page.More || o.follow {
			continue
		}
		if printed == 0 && !a.json {
			note("%s", nothingInLog(o))
		}
		return nil
	}
}

func nothingInLog(o logOptions) string {
	switch {
	case o.grep != "" && !o.anyCase:
		return "Nothing matches. With -i, capitals do not matter."
	case o.grep != "":
		return "Nothing matches."
	case o.period != period{}:
		return "Nothing happened in that time."
	}
	return "Nothing has happened yet."
}

// goBack moves a query's start to before its last n entries, if n is set, and says how many more than n then follow.
func (a *app) goBack(ctx context.Context, q *bus.HistoryQuery, n int) (surplus int, _ error) {
	back := *q
	for back.Excerpt = 1; n > 0; {
		back.Last = min(n, bus.MaxHistoryPage)
		page, err := a.readHistory(ctx, back)
		if err != nil {
			return 0, err
		}
		n, back.Before, q.After = n-len(page.Entries), page.Earlier, page.Earlier
		if page.Earlier == (bus.HistoryCursor{}) {
			break
		}
	}
	return max(0, -n), nil
}

// readHistory has no deadline, since a search takes as long as the streams are, and a wait outlasts a stopped daemon.
func (a *app) readHistory(ctx context.Context, q bus.HistoryQuery) (page bus.HistoryPage, err error) {
	if q.Wait == 0 && q.Last == 0 {
		return client.Request(ctx, a.line, bus.ReadHistory, q)
	}
	err = a.line.Repeat(ctx, time.Time{}, func(ctx context.Context, c *client.Client) error {
		page, err = client.Call(ctx, c, bus.ReadHistory, q)
		return err
	})
	return page, err
}

func (a *app) printEntries(lines *logLines, entries []bus.Entry) error {
	if !a.json {
		_, err := os.Stdout.WriteString(lines.format(entries))
		return err
	}
	var out []byte
	for _, e := range entries {
		line, err := bus.Encode(e)
		if err != nil {
			return err
		}
		out = append(append(out, line...), '\n')
	}
	if isTerminal(os.Stdout) {
		out = plain.JSON(out)
	}
	_, err := os.Stdout.Write(out)
	return err
}
