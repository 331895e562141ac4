package main

import (
	"bufio"
	"strings"
	"time"

	"github.com/google/uuid"

	"supercode/bus"
	app "supercode/scripts/lab/remote"
	"supercode/scripts/lab/world"
)

func benchProvider(b *bench) {
	// A turn of eight outputs is four events of history.
	const events, outputsPerEvent, page = 20_000, 2, 200
	s := b.siteIn(b.newWorld("claude-code"))
	for _, name := range []string{"worker", "long", "short"} {
		s.must("agent", "create", name, "--harness", "claude-code")
	}
	s.recordTurns(map[string]int{"long": events * outputsPerEvent, "short": shortHistory})
	phone, ids := s.tenant("worker", "long", "short")

	turn := func() time.Duration {
		began := time.Now()
		stream := must(phone.Send(b.ctx, app.Params{AgentID: ids["worker"], TurnID: bus.RandomHex(8), Message: app.Message{Text: prose(bodySize)}}))
		must(stream.Until("text_delta"))
		took := time.Since(began)
		must(stream.Rest())
		b.pause(afterTurn)
		return took
	}
	turn()
	m := b.medians(rounds{15, 15 * time.Second}, turn, s.resuming())
	b.report(row{"From `agent.send` to the first text", m[0], "`claude --resume` for each turn", m[1], atMost(0.15)})

	history := func(name string) trial {
		return timed(func() {
			got := must(phone.Call(b.ctx, "agent.history", app.Params{AgentID: ids[name], Limit: page})).Events
			expect(len(got) == page, "a page of %s has %d events", name, len(got))
		})
	}
	m = b.medians(rounds{200, 3 * time.Second}, history("long"), history("short"))
	b.report(row{"A page of 200 from a history of " + count(events), m[0], "from " + count(shortHistory/outputsPerEvent), m[1], atMost(1.3)})
}

// tenant makes a key for those agents, and gives their ids by name.
func (s *site) tenant(agents ...string) (app.Client, map[string]string) {
	args := []string{"provider", "key", "create", "phone"}
	for _, name := range agents {
		args = append(args, "--agent", name)
	}
	phone, ids := must(world.JSON[app.Client](s.World, args...)), map[string]string{}
	for _, agent := range must(phone.Call(s.ctx, "agent.list", app.Params{})).Agents {
		ids[agent.Name] = agent.ID
	}
	return phone, ids
}

// resuming times a new Claude Code process on an old session, until its first text.
func (s *site) resuming() trial {
	session := uuid.NewString()
	turn := func(flag string) time.Duration {
		cmd := s.Command(s.ctx, "claude", "-p", prose(bodySize), flag, session, "--output-format", "stream-json", "--verbose", "--include-partial-messages")
		lines, began := bufio.NewScanner(must(cmd.StdoutPipe())), time.Now()
		check(cmd.Start())
		var took time.Duration
		for lines.Scan() {
			if took == 0 && strings.Contains(lines.Text(), `"text_delta"`) {
				took = time.Since(began)
			}
		}
		check(cmd.Wait())
		expect(took > 0, "claude gave no text")
		return took
	}
	turn("--session-id")
	return func() time.Duration { return turn("--resume") }
}
