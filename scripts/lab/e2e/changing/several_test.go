package changing

import (
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
)

func TestSeveralRecipients(t *testing.T) {
	s := newStage(t, "claude-code", "codex", "pi")
	must.Pass(t, s.Command(t.Context(), "git", "init", "-q").Run())
	must.Pass(t, os.Mkdir(s.Workspace+"/part", 0o700))
	s.Must(t, "agent", "create", agent, "--harness", "codex")
	s.Must(t, "agent", "create", "near", "--harness", "claude-code", "--cwd", "part")
	s.Must(t, "agent", "create", "far", "--harness", "pi", "--cwd", s.Home)
	s.Must(t, "agent", "create", "ci")

	must.Step(t, "an ask to a repository prints each answer", func(t *testing.T) {
		question := s.Model.CueFunc(func(r model.Request) model.Reply { return model.Reply{Text: "by " + string(r.API)} })
		lines := strings.Split(s.Must(t, "message", "ask", "--repo", question), "\n")
		if len(lines) != 5 || !strings.Contains(lines[0], "near answers") || lines[1] != "by "+string(model.Messages) || lines[3] != "by "+string(model.Responses) {
			t.Fatalf("it printed %q", lines)
		}
		if unread := s.Must(t, "message", "inbox"); unread != "" {
			t.Errorf("the answers are mail too: %s", unread)
		}
	})
	must.Step(t, "a send waits for all", func(t *testing.T) {
		if printed := s.Must(t, "message", "send", "near,far", model.Token(), "--until", "delivered"); strings.Count(printed, " delivered to ") != 2 {
			t.Fatalf("it printed %s", printed)
		}
	})
	must.Step(t, "a model's tool says what became of each", func(t *testing.T) {
		news := model.Token()
		cue := s.Model.CueOnce(func(model.Request) model.Reply {
			return model.Reply{MCP: model.Tool("send_message", model.Mail{To: "near, far, ci", Message: news})}
		})
		s.Must(t, "message", "ask", agent, cue)
		result := s.Shown(t, " stored for ci").Of(model.Result).Text()
		must.Contain(t, "the result", result, " to near")
		must.Contain(t, "the result", result, " "+string(bus.Held)+" for far")
		s.Told(t, news)
	})
}
