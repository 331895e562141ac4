package link

import (
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// script gives a model that replies so when it is newly told those words.
func script(m *linked.Machine, replies map[string]model.Reply) {
	m.Model.Script(func(r model.Request) model.Reply {
		for words, reply := range replies {
			if model.Told(words)(r) {
				return reply
			}
		}
		return model.Reply{}
	})
}

func told(t *testing.T, m *linked.Machine, words string) model.Request {
	t.Helper()
	r, err := m.Model.Wait(world.Context(t), model.Told(words))
	must.Pass(t, err)
	return r
}

func TestClaudeAsksCodexOnAnotherMachine(t *testing.T) {
	t.Parallel()
	type input struct {
		To      string `json:"to"`
		Message string `json:"message"`
	}
	laptop, box := machine(t, "laptop", "", "claude-code"), machine(t, "box", "", "codex")
	link(t, box, laptop)
	script(laptop, map[string]model.Reply{
		"step-one":   {MCP: model.Tool("ask_agent", input{"reviewer@box", "is-it-safe"})},
		"step-two":   {MCP: model.Tool("send_message", input{"worker@box", "do-the-work"})},
		"step-three": {Shell: "supercode link allow box lead; supercode link leave; supercode link list; echo all-tried"},
	})
	script(box, map[string]model.Reply{"is-it-safe": {Text: "safe-to-ship"}, "break-down": {Status: 400, Text: "out-of-credit"}})
	laptop.Must(t, "agent", "create", "lead", "--harness", "claude-code")
	box.Must(t, "agent", "create", "reviewer", "--harness", "codex")
	box.Must(t, "agent", "create", "worker", "--harness", "codex", "--unattended")
	box.Must(t, "link", "allow", "laptop", "reviewer", "worker")
	rests := func(name string) {
		world.MustUntil(t, laptop.World, bus.ListPeers, bus.Who{}, func(peers []bus.Peer) bool {
			for _, p := range peers {
				if p.Name == name {
					return p.State == bus.Idle
				}
			}
			return false
		})
	}

	mail(t, laptop, 0, "send", "lead", "step-one", "--until", "delivered")
	if question := told(t, box, "is-it-safe").Fresh().Text(); !strings.Contains(question, `from="lead@laptop"`) {
		t.Errorf("Codex was shown:\n%s", question)
	}
	if answer := told(t, laptop, "safe-to-ship"); answer.Fresh().Of(model.Result).Count("safe-to-ship") != 1 {
		t.Errorf("Claude Code was shown:\n%s", answer.Fresh().Text())
	}
	rests("reviewer@box")
	rests("lead")

	// A session with permission prompts cannot steer one without, on any machine.
	mail(t, laptop, 0, "send", "lead", "step-two")
	told(t, laptop, "runs without permission prompts")
	held := world.MustJSON[[]bus.Problem](t, box.World, "status")[0].ID
	exits(t, laptop, 2, "release it there", "message", "release", held)
	box.Must(t, "message", "release", held)
	told(t, box, "do-the-work")
	becomes(t, laptop, held, bus.Delivered)
	rests("lead")

	failing := mail(t, laptop, 0, "send", "reviewer@box", "break-down", "--until", "delivered")
	notices := world.MustJSON[[]bus.Message](t, laptop.World, "message", "inbox", "--wait")
	if len(notices) != 1 || notices[0].InReplyTo != failing.ID || !strings.Contains(notices[0].Body, "out-of-credit") {
		t.Errorf("of a failed turn, the sender heard %+v", notices)
	}

	mail(t, laptop, 0, "send", "lead", "step-three")
	if output := told(t, laptop, "all-tried").Fresh().Text(); strings.Count(output, "only the owner") != 3 {
		t.Errorf("the session's commands gave:\n%s", output)
	}
}
