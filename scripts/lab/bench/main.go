// Command bench times supercode. Each figure stands beside a baseline from the
// same run, with its target. Everything runs in scratch worlds, on loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"supercode/bus/sys/proc"
)

// group is some rows that share their set-up.
type group struct {
	name, title string
	run         func(*bench)
}

func groups() []group {
	return []group{
		{"cli", "Commands", benchCLI},
		{"bus", "Senders on the bus", benchBus},
		{"scale", "A long log", benchScale},
		{"history", "Reading a long log", benchHistory},
		{"idle", "At rest", benchIdle},
		{"harnesses", "Hosted harnesses", benchHarnesses},
		{"spawn", "Spawning", benchSpawn},
		{"keepers", "Keepers", benchKeepers},
		{"relay", "The Claude relay", benchRelay},
		{"attach", "Attaching", benchAttach},
		{"web", "The web page", benchWeb},
		{"provider", "The provider API", benchProvider},
		{"links", "Linked machines", benchLinks},
		{"sweep", "Every command, on small and large inputs", benchSweep},
		{"transcript", "A long transcript", benchTranscript},
		{"soak", "Soak", benchSoak},
	}
}

// options are the flags.
type options struct {
	amq      string
	events   int
	soak     time.Duration
	only     regexp.Regexp
	markdown bool
	keep     bool
}

func main() {
	proc.Guard()
	keepEcho()
	if dir := os.Getenv(bareVariable); dir != "" {
		serveBare(dir)
	}
	var o options
	flag.StringVar(&o.amq, "amq", "", "time the AMQ binary at this `path` too")
	flag.IntVar(&o.events, "events", 1_000_000, "the `length` of the long log")
	flag.DurationVar(&o.soak, "soak", 0, "run the soak group for this `long`, such as 20m")
	flag.TextVar(&o.only, "only", regexp.MustCompile(""), "run only the rows of the sweep that match this `pattern`")
	flag.BoolVar(&o.markdown, "markdown", false, "print the tables of docs/performance.md")
	flag.BoolVar(&o.keep, "keep", false, "leave the scratch homes, to profile with")
	flag.Usage = usage
	chosen, err := choose(&o, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if !runAll(o, chosen) {
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: scripts/bench [flags] [GROUP...]\n\nGroups (by default all, and soak only with --soak):")
	for _, g := range groups() {
		fmt.Fprintf(os.Stderr, "  %-11s %s\n", g.name, g.title)
	}
	fmt.Fprintln(os.Stderr, "\nFlags:")
	flag.PrintDefaults()
}

// choose reads flags and the names of groups, in any order.
func choose(o *options, args []string) (chosen []group, err error) {
	all := groups()
	for _ = flag.CommandLine.Parse(args); flag.NArg() > 0; _ = flag.CommandLine.Parse(flag.Args()[1:]) { // it exits on an error
		i := slices.IndexFunc(all, func(g group) bool { return g.name == flag.Arg(0) })
		if i < 0 {
			return nil, fmt.Errorf("there is no group %q; --help lists them", flag.Arg(0))
		}
		chosen = append(chosen, all[i])
	}
	isSoak := func(g group) bool { return g.name == "soak" }
	switch {
	case o.events < minEvents:
		return nil, fmt.Errorf("--events is %d at least", minEvents)
	case o.soak <= 0 && slices.ContainsFunc(chosen, isSoak):
		return nil, errors.New("say how long the soak is, such as --soak 20m")
	case chosen == nil:
		chosen = slices.DeleteFunc(all, func(g group) bool { return o.soak <= 0 && isSoak(g) })
	}
	if o.amq == "" {
		return chosen, nil
	}
	if !filepath.IsAbs(o.amq) {
		// scripts/bench has left the directory in which the path was typed.
		o.amq = filepath.Join(os.Getenv("BENCH_FROM"), o.amq)
	}
	if o.amq, err = filepath.Abs(o.amq); err == nil {
		_, err = os.Stat(o.amq)
	}
	return chosen, err
}

// runAll reports whether every group ran to its end. A missed target is a result, not a failure.
func runAll(o options, chosen []group) bool {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	began, whole := time.Now(), true
	var all []row
	for _, g := range chosen {
		if ctx.Err() != nil {
			return false
		}
		rows, err := runGroup(ctx, o, g)
		printTable(os.Stdout, g.title, rows, o.markdown)
		if all = append(all, rows...); err != nil {
			fmt.Fprintf(os.Stderr, "bench: the group %s failed: %v\n", g.name, err)
			whole = false
		}
	}
	fmt.Println(summary(all, time.Since(began)))
	return whole
}
