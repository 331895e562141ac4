// Package terminals_test holds the terminal UI of each harness to the same promises.
package terminals_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// subject is a row of the suite.
type subject struct {
	program, harness string
	door             bus.Door
	start            func(context.Context, *world.World, terminal.Options, ...string) (*terminal.Terminal, error)
	// server starts what its terminals share, if anything.
	server func(*testing.T, *world.World)
	// interrupt are the keys that stop a turn.
	interrupt []string
}

var subjects = []subject{
	{program: "claude-code", harness: "claude-code", door: bus.RelayDoor, start: terminal.Claude},
	{
		program: "codex", harness: "codex", door: bus.AppServerDoor, start: terminal.Codex,
		server: func(t *testing.T, w *world.World) { terminal.CodexServerForTest(t, w) },
	},
	{program: "pi", harness: "pi", door: bus.PluginDoor, start: terminal.Pi, interrupt: []string{"Escape"}},
	{program: "opencode", harness: "opencode", door: bus.PluginDoor, start: terminal.OpenCode, interrupt: []string{"Escape", "Escape"}},
	{
		program: world.OpenCode2, harness: "opencode", door: bus.PluginDoor, start: terminal.OpenCode, interrupt: []string{"Escape", "Escape"},
		server: func(t *testing.T, w *world.World) { must.Pass(t, terminal.OpenCodeService(world.Context(t), w)) },
	},
}

// name is what the suite calls its one terminal.
const name = "desk"

// suite is one terminal's run. Each step leaves it idle, with an empty prompt.
type suite struct {
	subject
	w      *world.World
	screen *terminal.Terminal
}

func TestTerminals(t *testing.T) {
	for _, subject := range subjects {
		t.Run(subject.program, func(t *testing.T) {
			s := &suite{subject: subject, w: world.ForTest(t, subject.program)}
			s.open(t)
			// The other doors' own cases are tested in the packages relay and presence.
			plugin := s.door == bus.PluginDoor
			for _, step := range []struct {
				name    string
				applies bool
				run     func(*testing.T)
			}{
				{"woken before its first prompt, with a draft", true, s.woken},
				{"steered", true, s.steered},
				{"sends as itself", true, s.sends},
				{"mail during its last text", plugin, s.late},
				{"mail just as a turn ends", plugin, s.ending},
				{"interrupted with mail waiting", plugin, s.interrupted},
				{"mail during an approval", s.harness == "opencode", s.approval},
				{"an ask outlasts a subagent", s.harness == "opencode", s.background},
				{"a lost login", plugin, s.paused},
				{"mail keeps the plan agent", s.program == "opencode", s.planning},
				{"a new session", plugin, s.renewed},
				{"killed", true, s.killed},
				{"setup is undone", plugin, s.undone},
			} {
				if step.applies && !t.Run(step.name, step.run) {
					t.Logf("the screen:\n%s", must.Get(s.screen.Screen())(t))
					return
				}
			}
		})
	}
}

// open starts the terminal, and names the session that is found for it.
func (s *suite) open(t *testing.T) {
	s.w.Env["OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS"] = "1"
	s.w.Must(t, "setup")
	s.w.Must(t, "agent", "create", "lead")
	if s.server != nil {
		s.server(t, s.w)
	}
	s.screen = must.Get(s.start(world.Context(t), s.w, terminal.Options{}))(t)
	t.Cleanup(func() { must.Pass(t, s.screen.Close()) })
	found := s.w.Peer(t, s.harness+"-work", func(p bus.Peer) bool { return p.Door == s.door && p.State == bus.SessionIdle })
	s.w.Must(t, "name", found.Name, name)
}

func (s *suite) send(t *testing.T, text string) string {
	t.Helper()
	result := s.w.Run("message", "send", name, text, "--until", "stored", "--json")
	return must.Get(world.Decode[bus.Progress](result))(t).ID
}

// once checks, by one more ask, that the conversation holds each word once.
func (s *suite) once(t *testing.T, words ...string) {
	t.Helper()
	s.w.Rests(t, name)
	answer := model.Token()
	probe := s.w.Model.Cue(model.Reply{Text: answer})
	if got := s.w.Must(t, "message", "ask", name, probe); strings.TrimSpace(got) != answer {
		t.Errorf("the answer is %q", got)
	}
	conversation := s.w.Told(t, probe)
	for _, word := range append(words, probe) {
		if n := conversation.Count(word); n != 1 {
			t.Errorf("%s is in the conversation %d times", word, n)
		}
	}
	s.screen.MustShow(t, answer)
	s.w.Rests(t, name)
}

// work has the user begin a turn whose command waits at a gate.
func (s *suite) work(t *testing.T) *hosted.Gate {
	gate := hosted.NewGate(t, s.w)
	s.screen.MustSubmit(t, s.w.Model.Cue(model.Reply{Shell: gate.Command}))
	gate.Reached(t)
	s.w.Becomes(t, name, bus.SessionBusy)
	return gate
}

func (s *suite) woken(t *testing.T) {
	draft := model.Token()
	s.screen.MustDraft(t, draft)
	s.once(t)
	s.w.NeverTold(t, draft)
	s.screen.MustShow(t, draft)
	s.screen.MustPress(t, "Enter")
	s.w.Told(t, draft)
	s.once(t, draft)
}

func (s *suite) steered(t *testing.T) {
	gate, word := s.work(t), model.Token()
	id := s.send(t, word)
	s.w.Reaches(t, id, bus.Handed)
	gate.Release(t)
	if request := s.w.Told(t, word); !request.AfterTool() && s.door == bus.PluginDoor {
		t.Errorf("it came only after the turn: %s", request.Fresh().Text())
	}
	s.w.Reaches(t, id, bus.Delivered)
	s.once(t, word)
}

func (s *suite) sends(t *testing.T) {
	ways := []model.Reply{{MCP: model.Call{Name: "send_message", Input: `{"to":"lead","message":"the report"}`}}}
	if s.door == bus.PluginDoor {
		ways = append(ways, model.Reply{Shell: "supercode message send lead 'the report'"})
	}
	for _, way := range ways {
		s.w.Must(t, "message", "ask", name, s.w.Model.Cue(way))
		if inbox := world.MustJSON[[]bus.Message](t, s.w, "message", "inbox", "--as", "lead"); len(inbox) != 1 || inbox[0].FromName != name {
			t.Errorf("the inbox holds %+v", inbox)
		}
	}
	peers := slices.DeleteFunc(world.MustJSON[[]bus.Peer](t, s.w, "who"), func(p bus.Peer) bool { return p.Harness != s.harness })
	if len(peers) != 1 {
		t.Errorf("who lists %+v", peers)
	}
	s.w.Rests(t, name)
}

func (s *suite) late(t *testing.T) {
	pause, word := make(chan struct{}), model.Token()
	s.screen.MustSubmit(t, s.w.Model.Cue(model.Reply{Text: "at some length", Pause: pause}))
	s.w.Becomes(t, name, bus.SessionBusy)
	id := s.send(t, word)
	s.w.Reaches(t, id, bus.Handed)
	close(pause)
	s.w.Reaches(t, id, bus.Delivered)
	s.once(t, word)
}

// ending sends mail while a quick turn ends, when the terminal and its plug-in disagree on whether one runs.
func (s *suite) ending(t *testing.T) {
	var words []string
	for range 6 {
		own, word := model.Token(), model.Token()
		s.screen.MustSubmit(t, own)
		s.w.Told(t, own)
		s.w.Reaches(t, s.send(t, word), bus.Delivered)
		s.w.Rests(t, name)
		words = append(words, word)
	}
	s.once(t, words...)
}

func (s *suite) interrupted(t *testing.T) {
	gate, word := s.work(t), model.Token()
	id := s.send(t, word)
	s.w.Reaches(t, id, bus.Handed)
	for i, key := range s.interrupt {
		if i > 0 {
			s.screen.MustShow(t, "again to interrupt")
		}
		s.screen.MustPress(t, key)
	}
	gate.Gone(t)
	s.once(t, word)
}

func (s *suite) approval(t *testing.T) {
	s.screen.MustSubmit(t, s.w.Model.Cue(model.Reply{Guarded: "true"}))
	s.w.Becomes(t, name, bus.SessionWaiting)
	word := model.Token()
	s.send(t, word)
	s.screen.MustChoose(t, "Allow once", "Enter")
	s.once(t, word)
}

// background has a subagent, which sends mail, finish after the turn that began it.
func (s *suite) background(t *testing.T) {
	hold, result := make(chan struct{}), model.Token()
	child := model.Token()
	call := model.Call{Name: "task", Input: `{"subagent_type":"general","description":"look","prompt":"` + child + `","background":true}`}
	if s.program == world.OpenCode2 {
		call = model.Call{Name: "subagent", Input: strings.Replace(call.Input, "subagent_type", "agent", 1)}
	}
	// The two conversations overlap, so each step is chosen by what it is told.
	parent := model.Token()
	s.w.Model.Script(func(r model.Request) model.Reply {
		switch fresh := r.Fresh(); {
		case r.Side:
			return model.Reply{}
		case fresh.Has("the-findings"):
			return model.Reply{Text: result}
		case fresh.Has(parent):
			return model.Reply{Calls: []model.Call{call}}
		case fresh.Has(child):
			return model.Reply{Shell: "supercode message send lead 'from below'", Hold: hold}
		case r.Has(child):
			return model.Reply{Text: "the-findings"}
		}
		return model.Reply{Text: "I will report back"}
	})
	defer s.w.Model.Script(nil)
	id := s.w.Ask(t, name, parent)
	s.screen.MustShow(t, "I will report back")
	s.w.Becomes(t, name, bus.SessionIdle)
	close(hold)
	if got := s.w.Must(t, "message", "wait", id); strings.TrimSpace(got) != result {
		t.Errorf("the answer is %q", got)
	}
	if inbox := world.MustJSON[[]bus.Message](t, s.w, "message", "inbox", "--as", "lead"); len(inbox) != 1 || inbox[0].FromName != name {
		t.Errorf("the inbox holds %+v", inbox)
	}
	s.w.Rests(t, name)
}

// planning checks that mail does not take the session out of the agent that its user chose.
func (s *suite) planning(t *testing.T) {
	s.screen.MustPress(t, "Tab")
	s.screen.MustShow(t, "Plan ·")
	own, word := model.Token(), model.Token()
	s.screen.MustSubmit(t, own)
	s.w.Told(t, own)
	s.w.Rests(t, name)
	s.send(t, word)
	if fresh := s.w.Told(t, word).Fresh().Text(); !strings.Contains(fresh, "Plan mode") {
		t.Errorf("the model was told %s", fresh)
	}
	s.w.Rests(t, name)
}

func (s *suite) paused(t *testing.T) {
	s.w.Model.Refuse(model.LostLogin)
	word := model.Token()
	id := s.send(t, word)
	s.w.Becomes(t, name, bus.SessionPaused)
	if report := s.w.Reaches(t, id, bus.Handed); report.State != bus.Handed {
		t.Errorf("mail that no model took is %s", report.State)
	}
	s.w.Model.Recover()
	s.screen.MustSubmit(t, "logged in again")
	s.w.Reaches(t, id, bus.Delivered)
	s.once(t, word)
}

func (s *suite) renewed(t *testing.T) {
	before := s.w.Rests(t, name).SessionID
	s.screen.MustSubmit(t, "/new")
	s.w.Peer(t, name, func(p bus.Peer) bool { return p.SessionID != before })
	s.once(t)
}

func (s *suite) killed(t *testing.T) {
	must.Pass(t, s.screen.Kill())
	s.w.Becomes(t, name, bus.SessionGone)
}

func (s *suite) undone(t *testing.T) {
	s.w.Must(t, "setup", "--undo")
	dirs := []string{s.w.Home + "/.config/opencode", s.w.Home + "/.pi/agent/extensions"}
	if left := s.w.Background(s.w.Command(t.Context(), "grep", append([]string{"-r", "supercode"}, dirs...)...)).Wait(); left.Code != 1 {
		t.Errorf("something is left: %s", left)
	}
}
