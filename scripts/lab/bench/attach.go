package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/embedded"
	"supercode/bus/turnlog"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
	"supercode/scripts/lab/world"
)

// shortHistory is just long enough to fill a page, so that both sides give the same output.
const shortHistory = 1000

func benchAttach(b *bench) {
	const events = 100_000
	s := b.siteIn(b.newWorld("claude-code"))
	for _, name := range []string{"long", "short"} {
		s.must("agent", "create", name, "--harness", "claude-code")
	}
	s.recordTurns(map[string]int{"long": events, "short": shortHistory})
	on, against := " on a history of "+count(events)+" events", count(shortHistory)+" events"

	snapshot := func(name string) trial {
		c := s.frontend(name)
		return timed(func() {
			history := must(remote.Call(b.ctx, c, protocol.Attach, protocol.AttachParams{})).History
			expect(len(history) == 200, "the history of %s has %d messages", name, len(history))
		})
	}
	m := b.medians(rounds{200, 3 * time.Second}, snapshot("long"), snapshot("short"))
	b.report(row{"`frontend.v2.attach`" + on, m[0], against, m[1], atMost(1.5)})
	m = b.medians(rounds{100, 3 * time.Second}, s.firstLine("attach", "long", "--json"), s.firstLine("attach", "short", "--json"))
	b.report(row{"`attach`" + on + ", until it has printed", m[0], against, m[1], atMost(1.5)})
}

// recordTurns gives agents that many outputs of past turns, each with a tool call. The daemon is stopped meanwhile.
func (s *site) recordTurns(outputs map[string]int) {
	check(s.StopDaemon())
	s.scoped(func() {
		server := must(embedded.Start(embedded.Options{Home: s.State}))
		s.cleanup(server.Close)
		turns := must(turnlog.Open(must(server.Connect("bench")), s.State))
		s.cleanup(turns.Close)
		// The longest comes last, which is its worst case: JetStream drops a block from memory whenever its last output is read.
		for _, mailbox := range slices.SortedFunc(maps.Keys(outputs), func(a, b string) int { return outputs[a] - outputs[b] }) {
			for left := outputs[mailbox]; left > 0; {
				id, tool := bus.RandomHex(8), bus.Tool{ID: fmt.Sprint("call-", left), Name: "Bash", Input: json.RawMessage(`{"command":"git log"}`), Output: prose(bodySize)}
				for _, out := range []bus.Output{
					{Kind: bus.TurnBegan, Input: id}, {Kind: bus.InputTaken, Input: id, Text: prose(100)}, {Kind: bus.TurnEngaged, Input: id},
					{Kind: bus.ToolStarted, Tool: &tool}, {Kind: bus.ToolEnded, Tool: &tool},
					{Kind: bus.TextDelta, Text: prose(40)}, {Kind: bus.TextDelta, Text: prose(40)},
					{Kind: bus.TurnEnded, End: &bus.Turn{ID: id, Status: bus.TurnCompleted}},
				} {
					out.Turn = id
					turns.Append(mailbox, out)
					left--
				}
			}
		}
	})
	s.connect()
}

func (s *site) frontend(name string) *remote.Client {
	endpoint := must(world.JSON[bus.Endpoint](s.World, "agent", "endpoint", name))
	c := must(remote.NewClient(endpoint.BaseURL, endpoint.Token, "bench"))
	s.cleanup(c.Close)
	return c
}

// firstLine times a command that does not end by itself.
func (s *site) firstLine(args ...string) trial {
	return func() time.Duration {
		cmd := s.Command(s.ctx, "supercode", args...)
		printed, began := bufio.NewReader(must(cmd.StdoutPipe())), time.Now()
		check(cmd.Start())
		_, err := printed.ReadString('\n')
		took := time.Since(began)
		_ = cmd.Process.Kill() // it may have failed, and ended
		_ = cmd.Wait()
		expect(err == nil, "%q printed nothing: %v", args, err)
		return took
	}
}
