//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"supercode/bus"
)

const clockFormat = "15:04:05.000"

// tally is the figures of the rounds so far.
type tally struct {
	began   time.Time
	blows   map[string]int
	dealt   int
	letters []*letter

	requests, readings, answered, failed, handedAgain, reprinted, repeated, faults int
}

// add counts a round, and prints its faults with the receipts that explain them.
func (t *tally) add(out io.Writer, e evidence, v verdict) {
	t.letters = append(t.letters, e.letters...)
	t.requests += len(e.requests)
	t.readings += len(e.readings)
	t.reprinted += v.reprinted
	t.repeated += v.repeated
	t.faults += len(v.faults)
	for _, l := range e.letters {
		switch l.report.State {
		case bus.Answered:
			t.answered++
		case bus.MailFailed:
			t.failed++
		}
		receipts := l.report.Receipts
		if i := slices.IndexFunc(receipts, func(r bus.Receipt) bool { return r.State == bus.Handed }); i >= 0 &&
			slices.ContainsFunc(receipts[i:], func(r bus.Receipt) bool { return r.State == bus.Waiting }) {
			t.handedAgain++
		}
	}
	if len(v.faults) > 0 {
		fmt.Fprintf(out, "the kills of this round:\n  %s\n", strings.Join(e.kills, "\n  "))
	}
	for _, f := range v.faults {
		fmt.Fprintf(out, "FAULT %s is %s: %s\n", f.subject, f.kind, f.detail)
		if i := slices.IndexFunc(e.letters, func(l *letter) bool { return l.token == f.subject }); i >= 0 {
			l := e.letters[i]
			fmt.Fprintf(out, "  %s from %s to %s, mode %q, ask %t\n", l.id, l.from, l.to, l.report.Mode, l.ask)
			for _, r := range l.report.Receipts {
				fmt.Fprintf(out, "  %s %s %s %s %.200s\n", r.At.Local().Format(clockFormat), r.State, r.Outcome, r.Turn, r.Reason)
			}
		}
	}
}

func (t *tally) progress() string {
	return fmt.Sprintf("%d kills, %d messages, %d faults, %s", t.dealt, len(t.letters), t.faults, time.Since(t.began).Round(time.Second))
}

func (t *tally) summarize(out io.Writer) {
	row := func(count int, what string) { fmt.Fprintf(out, "%7d  %s\n", count, what) }
	for _, b := range blows {
		row(t.blows[b.name], "kills: "+b.name)
	}
	row(len(t.letters), "messages acknowledged")
	row(t.answered, "asks answered")
	row(t.failed, "asks failed, and their askers told")
	row(t.requests, "requests to the model")
	row(t.readings, "runs of inbox")
	row(t.handedAgain, "messages taken back from a harness after a kill")
	row(t.reprinted, "messages printed again after a reader had not finished")
	row(t.repeated, "messages given again, marked, after a killed harness had lost them")
	row(t.faults, "faults")
}
