//go:build linux

// Command torture kills the daemon, keepers, relays and real harnesses at random moments
// while mail flows, and checks the acknowledgements against the model's record.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

func main() {
	o := options{out: os.Stdout}
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the mail, the victims and the moments")
	flag.IntVar(&o.kills, "kills", 100, "how often to kill something")
	flag.IntVar(&o.perRound, "round", 25, "kills between two checks")
	flag.BoolVar(&o.keep, "keep", false, "keep the scratch directory of a run that fails")
	harnesses := flag.String("harnesses", "claude-code,codex", "the harnesses to host, one agent each")
	terminals := flag.String("terminals", "claude-code,codex", "the harnesses to run in a terminal, one session each; may be empty")
	limit := flag.Duration("time", time.Hour, "stop killing after this long, check, and fail as incomplete")
	flag.Parse()
	o.harnesses = strings.Split(*harnesses, ",")
	o.terminals = strings.FieldsFunc(*terminals, func(c rune) bool { return c == ',' })
	if flag.NArg() > 0 || o.kills < 1 || o.perRound < 1 {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithTimeout(ctx, *limit)
	err := torture(ctx, o)
	cancel()
	stop()
	if err != nil {
		fmt.Println("FAIL:", err)
		os.Exit(1)
	}
	fmt.Println("PASS: no mail lost, doubled or out of order, every ask settled once, no process left over")
}
