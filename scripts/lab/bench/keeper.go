package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
	"supercode/handlers/sessions/keeper"
	"supercode/scripts/lab/model"
)

func benchKeepers(b *bench) {
	b.scoped(func() { b.siteIn(b.newWorld("claude-code")).keeperMemory() })
	b.scoped(func() { b.newSite().keeperDelay() })
	b.scoped(func() { b.siteIn(b.newWorld("codex")).restartWhileBusy() })
}

// keeperMemory measures keepers that have passed on enough output for their heaps to have reached their lasting size.
func (s *site) keeperMemory() {
	const agents, turns = 5, 3
	long := model.Reply{Deltas: strings.SplitAfter(prose(30_000), " ")[:3000]}
	for i := range agents {
		name := fmt.Sprint("worker-", i)
		s.host(name, "claude-code")
		for range turns {
			s.must("message", "ask", name, s.Model.Cue(long))
		}
	}
	s.report(row{work: "The largest of five keepers, as a turn of 3,000 deltas ends (PSS)", figure: s.largestKeeper()})
	s.pause(time.Second)
	s.report(row{work: "The same, a second later", figure: s.largestKeeper(), target: within(megabytes(6e6))})
}

func (s *site) largestKeeper() quantity {
	var largest int64
	for _, mailbox := range keeper.List(s.State) {
		process, _ := keeper.Process(s.State, mailbox)
		_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", process.PID)))), "Pss:")
		var kibibytes int64
		must(fmt.Sscan(rest, &kibibytes))
		largest = max(largest, kibibytes<<10)
	}
	expect(largest > 0, "no keeper runs")
	return megabytes(largest)
}

// keeperDelay times an input's way to a harness and back, which is more than its way to the model.
// A real harness varies by more than the limit, so this one only echoes.
func (s *site) keeperDelay() {
	spec := harness.Spec{Agent: bus.Agent{ID: "echo"}, Env: map[string]string{"PATH": "/usr/bin:/bin"}, Launch: proc.Launch}
	kept := must(keeper.Start(s.ctx, s.State, keeper.Terms{Timeout: time.Second, Supervised: true}, keeper.Order{Spec: spec}))
	s.cleanup(kept.Release)
	direct := must(echo{}.Start(s.ctx, spec))
	s.cleanups = append(s.cleanups, direct.Close)
	text := strings.ReplaceAll(enveloped(prose(bodySize)), "\n", " ")
	through := func(conn harness.Conn) trial {
		return func() time.Duration {
			s.pause(time.Millisecond) // as between turns, every process has gone to sleep
			began := time.Now()
			must(conn.Submit(s.ctx, harness.Input{ID: "in", Text: text}))
			for event := range conn.Events() {
				if event.Kind == bus.TextDelta {
					break
				}
			}
			return time.Since(began)
		}
	}
	m := s.medians(rounds{500, 5 * time.Second}, through(kept), through(direct))
	added := target{"≤ +1 ms", func(figure, baseline float64) bool { return figure-baseline <= 1 }}
	s.report(row{"An input's way through a keeper to a harness that echoes it, and back", m[0], "driven directly", m[1], added})
}

func (s *site) restartWhileBusy() {
	const agents = 20
	hold := make(chan struct{})
	defer close(hold)
	for i := range agents {
		name := fmt.Sprint("worker-", i)
		s.host(name, "codex")
		cue := s.Model.Cue(model.Reply{Deltas: []string{"at ", "work"}, Pause: hold})
		s.must("message", "send", name, cue, "--until", "delivered")
	}
	next := 0
	m := s.medians(rounds{9, 20 * time.Second}, timed(func() {
		s.must("daemon", "restart")
		s.must("message", "send", fmt.Sprint("worker-", next), "more", "--until", "handed")
		next++
	}))
	s.report(row{work: "From `daemon restart`, with 20 busy agents, until one is handed new mail", figure: m[0], target: within(duration(time.Second / 2))})
}

// echo is a harness that says each input back.
type echo struct{}

func (echo) Info() harness.Info { return harness.Info{Name: "echo"} }

func (echo) Start(_ context.Context, spec harness.Spec) (harness.Conn, error) {
	process, err := spec.Launch(proc.Command{Argv: []string{"cat"}, Env: spec.Env, Dir: "/"})
	if err != nil {
		return nil, err
	}
	c := echoConn{stdio.New(process)}
	c.Run("cat", func(line []byte) { c.Output(bus.Output{Kind: bus.TextDelta, Text: string(line)}) }, func(error) {})
	return c, nil
}

type echoConn struct{ *stdio.Pipe }

func (echoConn) Session() bus.Session                                        { return bus.Session{} }
func (echoConn) Capabilities() bus.Capabilities                              { return bus.Capabilities{} }
func (echoConn) Interrupt(context.Context) error                             { return nil }
func (echoConn) Respond(context.Context, string, bus.Decision, string) error { return nil }
func (echoConn) Recall(context.Context, int64, func(string)) error           { return nil }

func (c echoConn) Submit(_ context.Context, in harness.Input) (bus.Outcome, error) {
	return bus.Started, c.Send([]byte(in.Text))
}

// keepEcho never returns if keeperDelay has started this process as a keeper.
func keepEcho() {
	if os.Args[0] == proc.KeeperName {
		check(keeper.Main(os.Args[1:], func(string) (harness.Harness, error) { return echo{}, nil }))
		os.Exit(0)
	}
}
