package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"supercode/bus"
)

// groupFlags name the recipients of a send in place of its first argument.
type groupFlags struct{ repo, workers bool }

func (g *groupFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&g.repo, "repo", false, "in place of TO: the other agents and sessions of this repository")
	cmd.Flags().BoolVar(&g.workers, "workers", false, "in place of TO: your workers")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if g.repo || g.workers {
			return nil
		}
		return arguments(1, many)(cmd, args)
	}
}

// address puts the recipients in send, and gives the arguments that are left for its text.
func (g *groupFlags) address(send *bus.Send, args []string) (words []string, err error) {
	if !g.repo && !g.workers {
		send.To = args[0]
		return args[1:], nil
	}
	send.Workers = g.workers
	if g.repo {
		send.Repo, err = os.Getwd()
	}
	return args, err
}

// printEach prints a line for each message of a send.
func (a *app) printEach(sent bus.Progress, line func(bus.Progress) string) error {
	var lines strings.Builder
	for _, p := range sent.All() {
		text, err := encode(p)
		if err != nil {
			return err
		}
		if !a.json {
			text = line(p)
		}
		lines.WriteString(endLine(text))
	}
	return write(lines.String())
}

// anyFellShort ends as the worst of a send's messages does.
func anyFellShort(sent bus.Progress, advice func(bus.Progress) string) error {
	var shortfalls []error
	for _, p := range sent.All() {
		shortfalls = append(shortfalls, fellShort(p, advice(p)))
	}
	return worst(shortfalls)
}

// worst joins shortfalls, of which any may be nil, into one with the highest status.
func worst(shortfalls []error) error {
	var joined *shortfall
	for _, err := range slices.DeleteFunc(shortfalls, func(err error) bool { return err == nil }) {
		switch short, ok := errors.AsType[*shortfall](err); {
		case !ok:
			return err
		case joined == nil:
			joined = short
		default:
			joined = &shortfall{max(joined.status, short.status), fmt.Sprintf("%s\n%s", joined.text, short.text)}
		}
	}
	if joined == nil {
		return nil
	}
	return joined
}
