package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
)

func (a *app) usage() *cobra.Command {
	var during period
	var by []string
	cmd := a.verb(&cobra.Command{
		Use:   "usage [NAME]",
		Short: "Show the tokens that agents have used, and the cost where it is known",
		Long:  "Counts every turn that has ended, with its subagents and compactions, whatever has become of its agent since.\nThe cost is the harness's own figure. A session sees only its own and its workers'.",
		Example: `
  supercode usage --since yesterday
  supercode usage lead --by team
  supercode usage --by day,agent --json`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.names(firstPosition, isAnyone),
	}, func(ctx context.Context, args []string) error {
		since, until, err := during.bounds(time.Now())
		if err != nil {
			return err
		}
		q := bus.UsageQuery{Name: strings.Join(args, ""), Since: since, Until: until, Zone: zoneName()}
		_, q.Offset = time.Now().Zone()
		for _, grouping := range by {
			q.By = append(q.By, bus.Grouping(strings.ToLower(strings.TrimSpace(grouping))))
		}
		rows, err := client.Request(ctx, a.line, bus.ReadUsage, q)
		if err != nil {
			return err
		}
		return a.printUsage(q, rows)
	})
	periodFlags(cmd, &during)
	cmd.Flags().StringSliceVar(&by, "by", nil, "give a row to each `agent|day|team`; day goes with either, as in day,team (default: agent)")
	completeFlag(cmd, "by", string(bus.ByAgent), string(bus.ByDay), string(bus.ByTeam))
	return cmd
}

// zoneName names this shell's time zone, which need not be the daemon's. It is empty if the system does not say.
func zoneName() string {
	zone, set := os.LookupEnv("TZ")
	if !set {
		zone, _ = os.Readlink("/etc/localtime")
	}
	if _, name, isFile := strings.Cut(zone, "zoneinfo/"); isFile {
		return name
	}
	return strings.TrimPrefix(zone, ":")
}

func (a *app) printUsage(q bus.UsageQuery, rows []bus.Usage) error {
	var total bus.Usage
	for _, row := range rows {
		total.Spending = total.Plus(row.Spending)
	}
	if !a.json && len(rows) > 1 {
		if rows[0].Day != "" {
			total.Day = "total"
		} else {
			total.Agent = "total"
		}
		rows = append(rows, total)
	}
	heading := []string{"DAY", "AGENT", "TURNS", "INPUT", "OUTPUT", "TOKENS", "COST"}
	if slices.Contains(q.By, bus.ByTeam) {
		heading[1] = "TEAM"
	}
	none := "No turn has ended yet."
	if !q.Since.IsZero() || !q.Until.IsZero() {
		none = "No turn ended in that time."
	}
	if !a.json && total.Cost > 0 && total.Unpriced > 0 {
		defer note("A + marks a cost that leaves out tokens for which their harness reports none: %s in all.", plain.Count(total.Unpriced))
	}
	return list(a, rows, none, heading, usageCells)
}

func usageCells(row bus.Usage) []string {
	name, cost := row.Agent, plain.Dollars(row.Cost)
	if row.Deleted {
		name += " (deleted)"
	}
	if row.Cost > 0 && row.Unpriced > 0 {
		cost += "+"
	}
	count := func(n int64) string { return cmp.Or(plain.Count(n), "0") }
	used := row.Tokens
	return []string{row.Day, name, strconv.FormatInt(row.Turns, 10), count(used.Input), count(used.Output), count(used.Input + used.Output), cost}
}
