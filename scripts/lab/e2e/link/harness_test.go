package link

import (
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func TestClaudeAsksCodexOnAnotherMachine(t *testing.T) {
	t.Parallel()
	laptop, box := machine(t, "laptop", "", "claude-code"), machine(t, "box", "", "codex")
	link(t, box, laptop)
	laptop.Model.On("step-one", model.Reply{MCP: model.Tool("ask_agent", model.Mail{To: "reviewer@box", Message: "is-it-safe"})})
	laptop.Model.On("step-two", model.Reply{MCP: model.Tool("send_message", model.Mail{To: "worker@box", Message: "do-the-work"})})
	laptop.Model.On("step-three", model.Reply{Shell: "supercode link allow box lead; supercode link leave; supercode link list; echo all-tried"})
	box.Model.On("is-it-safe", model.Reply{Text: "safe-to-ship"})
	box.Model.On("break-down", model.Reply{Status: 400, Text: "out-of-credit"})
	laptop.Must(t, "agent", "create", "lead", "--harness", "claude-code")
	box.Must(t, "agent", "create", "reviewer", "--harness", "codex")
	box.Must(t, "agent", "create", "worker", "--harness", "codex", "--unattended")
	box.Must(t, "link", "allow", "laptop", "reviewer", "worker")
	rests := func(name string) {
		world.MustUntil(t, laptop.World, bus.ListPeers, bus.Who{}, func(peers []bus.Peer) bool {
			for _, p := range peers {
				if p.Name == name {
					return p.State == bus.SessionIdle
				}
			}
			return false
		})
	}

	mail(t, laptop, 0, "send", "lead", "step-one", "--until", "delivered")
	if question := box.Told(t, "is-it-safe").Fresh().Text(); !strings.Contains(question, `from="lead@laptop"`) {
		t.Errorf("Codex was shown:\n%s", question)
	}
	if answer := laptop.Told(t, "safe-to-ship"); answer.Fresh().Of(model.Result).Count("safe-to-ship") != 1 {
		t.Errorf("Claude Code was shown:\n%s", answer.Fresh().Text())
	}
	rests("reviewer@box")
	rests("lead")

	// A session with permission prompts cannot steer one without, on any machine.
	mail(t, laptop, 0, "send", "lead", "step-two")
	laptop.Told(t, "runs without permission prompts")
	held := world.MustJSON[[]bus.Problem](t, box.World, "status")[0].ID
	exits(t, laptop, 2, "release it there", "message", "release", held)
	box.Must(t, "message", "release", held)
	box.Told(t, "do-the-work")
	laptop.Reaches(t, held, bus.Delivered)
	rests("lead")

	failing := mail(t, laptop, 0, "send", "reviewer@box", "break-down", "--until", "handed")
	notices := world.MustJSON[[]bus.Message](t, laptop.World, "message", "inbox", "--wait")
	if len(notices) != 1 || notices[0].InReplyTo != failing.ID || !strings.Contains(notices[0].Body, "out-of-credit") {
		t.Errorf("of a failed turn, the sender heard %+v", notices)
	}

	mail(t, laptop, 0, "send", "lead", "step-three")
	if output := laptop.Told(t, "all-tried").Fresh().Text(); strings.Count(output, "only the owner") != 3 {
		t.Errorf("the session's commands gave:\n%s", output)
	}
}
