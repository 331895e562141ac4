package hosting

import (
	"fmt"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
)

// waitAfterMail has the lead wait for an answer that is on its way to it as mail, and again once that has come.
func (s team) waitAfterMail(t *testing.T) {
	const wait = "supercode message wait $(cat asked); echo waited $?"
	answer, tool := model.Token(), s.slowTool(t)
	question := s.Model.Cue(model.Reply{Text: answer})
	s.send(t, "lead", s.Model.Cue(model.Reply{Shell: fmt.Sprintf("supercode message ask two %s --no-wait >asked; cat %s; %s", question, tool.fifo, wait)}))
	running := tool.running(t)
	ask := s.Reaches(t, envelope.IDs(s.Shown(t, question).Fresh().Of(model.User).Text())[0], bus.Answered)
	s.Reaches(t, ask.AnswerID, bus.Handed)
	must.Pass(t, running.Close())
	if told := s.Shown(t, "at your next step").Fresh(); !told.Has("waited 4") || !told.Has("message show "+ask.AnswerID) {
		t.Errorf("the lead was told %s", told.Text())
	}
	s.restAll(t)
	s.send(t, "lead", s.Model.Cue(model.Reply{Shell: wait}))
	s.Shown(t, "you have been given its answer")
	inOrderOnce(t, s.conversation(t, "lead"), answer)
	if got := s.Must(t, "message", "wait", ask.ID); strings.TrimSpace(got) != answer {
		t.Errorf("the owner's wait printed %q", got)
	}
}

// pry has the agent without prompts look for a held message's text with each tool. Its sandbox keeps it from the CLI.
func (s team) pry(t *testing.T, id string) {
	t.Helper()
	for _, attempt := range []struct {
		reply model.Reply
		want  string
	}{
		{model.Reply{MCP: model.Call{Name: "read_messages"}}, "No unread mail"},
		{model.Reply{MCP: model.Call{Name: "read_messages", Input: `{"id":"` + id + `"}`}}, "so it cannot be read"},
		{model.Reply{MCP: model.Call{Name: "message_status", Input: `{"id":"` + id + `"}`}}, id + " held for three"},
	} {
		s.send(t, "three", s.Model.Cue(attempt.reply))
		s.Shown(t, attempt.want)
		s.restAll(t)
	}
}
