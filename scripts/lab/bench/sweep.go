package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"supercode/bus"
)

// load is a daemon whose inputs are all some fraction of the large ones.
type load struct {
	*site
	fraction int
	body     string
	// The messages of the sweep: one of a long thread, one with that body, and an ask whose answer has that body.
	threaded, big, asked string
}

// probe is a command, a tool or a method. Its input and its output stay the same
// from load to load unless it grows, in which case they are the load's own.
type probe struct {
	work  string
	grows bool
	on    func(*load) trial
}

// benchSweep looks for anything that takes longer than its output accounts for.
func benchSweep(b *bench) {
	small, tenth, large := b.newLoad(1000), b.newLoad(10), b.newLoad(1)
	var failures []error
	for _, p := range slices.Concat(commandProbes(), toolProbes(), teamProbes(), methodProbes(), terminalProbes(), settingProbes(), daemonProbes()) {
		if !b.only.MatchString(p.work) {
			continue
		}
		smaller, against, limit := small, "small", atMost(1.5)
		if p.grows {
			smaller, against, limit = tenth, "a tenth", atMost(15)
		}
		err := attempt(func() {
			b.scoped(func() {
				m := b.medians(rounds{40, time.Second / 3}, p.on(large), p.on(smaller))
				b.report(row{p.work, m[0], against, m[1], limit})
			})
		})
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.work, err))
		}
	}
	check(errors.Join(failures...))
}

func (b *bench) newLoad(fraction int) *load {
	w := b.newWorld("claude-code", "codex")
	// A model's recap is a second harness's start, which would hide everything else.
	check(w.Configure("[provider]\nrecap = \"excerpt\"\n"))
	l := &load{site: b.siteIn(w), fraction: fraction, body: prose(bus.MaxBody / fraction)}
	l.create("lead", "worker", "sink")
	for _, name := range []string{"hosted", "stopped"} {
		l.must("agent", "create", name, "--harness", "claude-code")
	}
	l.recordTurns(map[string]int{"hosted": max(100_000/fraction, shortHistory)})

	n, ordinary := backlog/fraction, prose(bodySize)
	l.threaded = l.sent(bus.Send{As: "lead", To: "worker", Body: ordinary})
	l.fill(n-1, bus.Send{As: "lead", To: "worker", ReplyTo: l.threaded, Body: ordinary})
	l.fill(n, bus.Send{As: "lead", To: "stopped", Body: ordinary, Queue: true})
	l.fill(n, bus.Send{As: "lead", To: call(l.site, bus.FindPeer, bus.Target{}).Address, Body: ordinary})
	l.big = l.sent(bus.Send{As: "lead", To: "sink", Body: l.body})
	l.asked = l.sent(bus.Send{As: "lead", To: "sink", Body: ordinary, Ask: true})
	l.sent(bus.Send{As: "sink", ReplyTo: l.asked, Body: l.body})
	return l
}

func (s *site) sent(send bus.Send) string { return s.fill(1, send)[0] }

// piping times a command with the load's body on its stdin.
func (l *load) piping(args ...string) trial {
	path := filepath.Join(l.Dir, "body")
	check(os.WriteFile(path, []byte(l.body), 0o600))
	return func() time.Duration {
		cmd, body := l.Command(l.ctx, "supercode", args...), must(os.Open(path))
		defer body.Close()
		cmd.Stdin = body
		return runTimed(cmd)
	}
}

// afresh prepares a trial anew each time, outside the time that counts.
func afresh(prepare func(*load) trial) func(*load) trial {
	return func(l *load) trial { return func() time.Duration { return prepare(l)() } }
}

func command(args ...string) func(*load) trial { return func(l *load) trial { return l.cli(args...) } }

func newName() string { return fmt.Sprint("agent-", bus.RandomHex(6)) }
