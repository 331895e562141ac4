package web

import (
	"net/http"
	"os"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/browser"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// troubled is an agent that meets one trouble in each step, and is left idle.
type troubled struct{ *stage }

func TestEachRemedyIsAButton(t *testing.T) {
	t.Parallel()
	s := troubled{newStage(t, browser.Phone, "claude-code")}
	must.Pass(t, s.Configure("rate_limit = 1\nstall_after = '1s'\n"))
	s.Must(t, "daemon", "restart")
	s.Must(t, "agent", "create", agent, "--harness", "claude-code")
	s.Must(t, "agent", "create", "script")
	must.Step(t, "an edit", s.edit)
	must.Step(t, "held", s.held)
	must.Step(t, "stalled", s.stalled)
	must.Step(t, "paused", s.paused)
	must.Step(t, "failed", s.failed)
	must.Step(t, "over budget", s.overBudget)
	must.Step(t, "a long conversation", s.long)
	must.Step(t, "asked", s.asked)
	must.Step(t, "a plain mailbox", s.plain)
}

func (s troubled) edit(t *testing.T) {
	type write struct {
		Path    string `json:"file_path"`
		Content string `json:"content"`
	}
	file := write{s.Workspace + "/notes.txt", "first\nsecond \u202e line\n"}
	s.Must(t, "message", "send", agent, s.Model.Cue(model.Reply{Calls: []model.Call{model.Tool("Write", file)}}))
	s.see(t, ".card .added", `second \u{202e} line`)
	s.click(t, ".card button", "Approve for session")
	s.Rests(t, agent)
	must.Contain(t, "the file", string(must.Get(os.ReadFile(file.Path))(t)), file.Content)
}

func (s troubled) held(t *testing.T) {
	body := model.Token()
	s.Must(t, "message", "send", agent, s.Model.Cue(model.Reply{Shell: "supercode message send script first; supercode message send script " + body}))
	s.see(t, ".card[data-kind=held] .quoted", body)
	s.look(t, "held")
	s.click(t, ".card[data-kind=held] button", "Release")
	s.Peer(t, "script", func(p bus.Peer) bool { return p.Unread == 2 && p.Held == 0 })
	s.Rests(t, agent)
}

func (s troubled) stalled(t *testing.T) {
	gate := hosted.NewGate(t, s.World)
	s.Must(t, "message", "send", agent, s.Model.Cue(model.Reply{Shell: gate.Command}))
	gate.Reached(t)
	s.click(t, ".card[data-kind=stalled] button", "Interrupt")
	gate.Gone(t)
	s.Rests(t, agent)
}

func (s troubled) paused(t *testing.T) {
	s.Model.Refuse(model.UsageLimit(time.Hour))
	ask := s.Ask(t, agent, model.Token())
	s.Becomes(t, agent, bus.SessionPaused)
	s.Model.Recover()
	s.click(t, ".card[data-kind=paused] button", "Try now")
	s.Reaches(t, ask, bus.Answered)
	s.Rests(t, agent)
}

func (s troubled) failed(t *testing.T) {
	cue := s.Model.Cue(model.Reply{Status: http.StatusBadRequest, Text: "the model broke"})
	s.Reaches(t, s.Ask(t, agent, cue), bus.MailFailed)
	s.Model.Forget(cue)
	s.see(t, ".card[data-kind^=failed] .quoted", cue)
	s.look(t, "failed")
	s.click(t, ".card[data-kind^=failed] button", "Dismiss")
	s.miss(t, ".card[data-kind^=failed]", "")
	s.Rests(t, agent)
}

func (s troubled) overBudget(t *testing.T) {
	s.Must(t, "agent", "update", agent, "--max-tokens", "1")
	ask := s.Ask(t, agent, model.Token())
	s.click(t, ".card[data-kind=paused] button", "Raise the budget")
	s.Reaches(t, ask, bus.Answered)
}

func (s troubled) long(t *testing.T) {
	s.Must(t, "agent", "update", agent, "--max-tokens", "1000000")
	for range 15 { // with the turns before them, more than one page and less than two
		s.Must(t, "message", "ask", agent, "And?")
	}
	last := model.Token()
	s.Must(t, "message", "ask", agent, last)
	s.visitAgent(t, agent)
	s.see(t, ".bubble", last)
	s.miss(t, ".tool", "notes.txt")
	must.Pass(t, s.browser.Until(`(({scrollTop, scrollHeight, clientHeight}) => scrollTop > 0 && scrollHeight - scrollTop - clientHeight < 2)(document.querySelector('.scroller'))`))
	s.click(t, "button", "Show earlier")
	s.see(t, ".tool .added", "first")
	s.visit(t, "Needs you")
}

func (s troubled) asked(t *testing.T) {
	owner, answer := world.MustJSON[bus.Peer](t, s.World, "whoami"), model.Token()
	ask := s.Ask(t, owner.Address, "May I ship it?", "--as", "script")
	s.see(t, ".card[data-kind=ask]", "May I ship it?")
	s.click(t, ".card[data-kind=ask] textarea", "")
	s.press(t, answer)
	s.click(t, ".card[data-kind=ask] button", "Reply")
	if got := s.Reaches(t, ask, bus.Answered).Answer; got != answer {
		t.Errorf("the answer is %q", got)
	}
}

func (s troubled) plain(t *testing.T) {
	s.visitAgent(t, "script")
	s.see(t, ".thread", "May I ship it?")
	body := model.Token()
	s.write(t, body)
	s.see(t, ".thread", body)
	must.Contain(t, "its inbox", s.Must(t, "message", "inbox", "--as", "script"), body)
}
