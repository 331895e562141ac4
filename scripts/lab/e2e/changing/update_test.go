package changing

import (
	"os"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

func TestUpdateAndCompact(t *testing.T) {
	for harness := range apis {
		t.Run(harness, func(t *testing.T) {
			s := newStage(t, harness)
			s.Must(t, "agent", "create", agent, "--harness", harness, "--env", "ADDED=kept")
			s.refuses(t, "nothing to compact", "agent", "compact", agent)
			first, _ := s.tell(t)
			session := s.show(t).SessionID
			if harness == "claude-code" && s.show(t).Credential == "" {
				t.Error("its credential is not shown")
			}
			must.Step(t, "a model and variables change within the session", func(t *testing.T) {
				s.Env["LC_ROTATED"] = "anew"
				s.Must(t, "agent", "update", agent, "--refresh-env", "--model", "other-model")
				_, told := s.tell(t, model.Reply{Shell: "printenv ADDED LC_ROTATED"})
				if s.Shown(t, "kept\nanew"); told.Model != "other-model" || !told.Has(first) || s.show(t).SessionID != session {
					t.Fatalf("the model %q was told:\n%s", told.Model, told.Text())
				}
				if saved := must.Get(os.ReadDir(s.State.Path("environments")))(t); len(saved) != 1 {
					t.Errorf("%d environments are saved", len(saved))
				}
			})
			must.Step(t, "a turn is not cut short", func(t *testing.T) {
				hold := make(chan struct{})
				task := s.Model.Cue(model.Reply{Hold: hold, Text: "whole"})
				id := s.Ask(t, agent, task)
				s.Told(t, task)
				s.refuses(t, "is in a turn", "agent", "update", agent, "--model", "mock-model")
				s.refuses(t, "is in a turn", "agent", "compact", agent)
				report := world.MustJSON[bus.AgentReport](t, s.World, "agent", "update", agent, "--description", "reviews")
				if report.Description != "reviews" || len(report.Tasks) != 1 || report.Tasks[0].Text != task {
					t.Errorf("it is now %+v", report)
				}
				close(hold)
				must.Contain(t, "the answer", s.Must(t, "message", "wait", id), "whole")
			})
			must.Step(t, "a stopped agent is compacted", func(t *testing.T) {
				// pi keeps the latest 20,000 tokens as they are.
				for range 3 {
					s.tell(t, model.Reply{Text: strings.Repeat("Some words. ", 4000)})
				}
				s.Must(t, "agent", "stop", agent)
				s.Model.Forget(first)
				s.Must(t, "agent", "compact", agent)
				_, told := s.tell(t)
				if slices.ContainsFunc(told.Of(model.Result), func(item model.Item) bool { return strings.Contains(item.Text, "anew") }) {
					t.Error("the conversation is still whole")
				}
			})
			must.Step(t, "another directory gets an account", func(t *testing.T) {
				last, _ := s.tell(t)
				moved := s.Workspace + "/moved"
				must.Pass(t, os.Mkdir(moved, 0o700))
				s.Must(t, "agent", "update", agent, "--cwd", moved)
				if _, told := s.tell(t, model.Reply{Shell: "pwd | sed s,^,in:,"}); !told.Has(last) {
					t.Errorf("it was told:\n%s", told.Text())
				}
				s.Shown(t, "in:"+moved)
			})
		})
	}
}

func TestARotatedKeyMendsAPausedTask(t *testing.T) {
	s := newStage(t, "codex")
	s.Must(t, "agent", "create", agent, "--harness", "codex")
	s.Model.Refuse(model.LostLogin)
	task := s.Model.Cue(model.Reply{Shell: "printenv OPENAI_API_KEY"}, model.Reply{Text: "mended"})
	id := s.Ask(t, agent, task)
	s.Becomes(t, agent, bus.SessionPaused)
	s.Model.Recover()
	s.Env["OPENAI_API_KEY"] = "sk-lab-rotated"
	if shown := s.Must(t, "agent", "update", agent, "--refresh-env"); strings.Contains(shown, "sk-lab") || !strings.Contains(shown, "OPENAI_API_KEY") {
		t.Errorf("it printed:\n%s", shown)
	}
	must.Contain(t, "the answer", s.Must(t, "message", "wait", id), "mended")
	s.Shown(t, "sk-lab-rotated")
}

func TestAHarnessThatCannotCompactSaysSo(t *testing.T) {
	s := newStage(t, "gemini")
	s.Must(t, "agent", "create", agent, "--harness", "gemini")
	s.tell(t)
	s.refuses(t, "did not take the request to compact", "agent", "compact", agent)
	s.tell(t)
}

func TestAdopt(t *testing.T) {
	for harness, open := range map[string]func(world.T, *world.World, terminal.Options, ...string) *terminal.Terminal{
		"claude-code": terminal.ClaudeForTest, "codex": terminal.CodexForTest,
	} {
		t.Run(harness, func(t *testing.T) {
			s := newStage(t, harness)
			if harness == "codex" {
				s.configureCodex(t, "thread_unload_delay_secs = 8")
			}
			s.Must(t, "daemon", "start")
			screen := open(t, s.World, terminal.Options{})
			said := model.Token()
			typed := s.Model.Cue(model.Reply{Text: said})
			screen.MustSubmit(t, typed)
			screen.MustShow(t, said)
			s.Must(t, "who")
			isIt := func(p bus.Peer) bool { return p.Harness == harness && p.State == bus.SessionIdle }
			peers := world.MustUntil(t, s.World, bus.ListPeers, bus.Who{}, func(peers []bus.Peer) bool { return slices.ContainsFunc(peers, isIt) })
			session := peers[slices.IndexFunc(peers, isIt)]
			s.refuses(t, "still open in a terminal", "agent", "adopt", session.Name, agent)
			screen.MustSubmit(t, "/exit")
			s.Becomes(t, session.Address, bus.SessionGone)

			waiting := model.Token()
			s.Run("message", "send", session.Address, waiting, "--queue")
			s.refuses(t, "is stored in", "agent", "adopt", session.Name, agent, "--env", "CODEX_HOME="+s.Workspace, "--env", "CLAUDE_CONFIG_DIR="+s.Workspace)
			s.Must(t, "agent", "adopt", session.SessionID, agent)
			if _, told := s.tell(t); !told.Has(typed) || told.Count(waiting) != 1 || s.show(t).SessionID != session.SessionID {
				t.Fatalf("it was told:\n%s", told.Text())
			}
			// What was said in the terminal is in our own history now.
			s.Must(t, "agent", "update", agent, "--cwd", s.Home)
			if _, told := s.tell(t); !told.Has("> " + typed) {
				t.Fatalf("it was told:\n%s", told.Text())
			}
		})
	}
}
