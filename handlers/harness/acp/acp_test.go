package acp

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func TestMain(m *testing.M) {
	proc.Guard()
	os.Exit(m.Run())
}

// guarded makes the model ask to run command at the start of each turn.
func guarded(w *world.World, command string) {
	w.Model.Script(func(r model.Request) model.Reply {
		if r.Side || r.AfterTool() {
			return model.Reply{}
		}
		return model.Reply{Guarded: command}
	})
}

func wantModel(t *testing.T, w *world.World, cue, name string) {
	t.Helper()
	if request, err := w.Model.Wait(world.Context(t), model.Told(cue)); err != nil || request.Model != name {
		t.Errorf("the model is %q, %v; want %s", request.Model, err, name)
	}
}

func TestOpenCode(t *testing.T) {
	w := world.ForTest(t, "opencode")
	spec := hosted.Spec(t, w)
	spec.Agent.Model, spec.Session.ID = "mock/other-model", "ses_lost"
	s := hosted.Start(t, OpenCode{}, spec)
	if got := s.Session(); got.ID == spec.Session.ID || got.Promptless {
		t.Errorf("the session is %+v", got)
	}

	t.Run("its port needs a password", func(t *testing.T) {
		response, err := http.Get("http://127.0.0.1:" + s.Conn.(*conn).port + "/session")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusUnauthorized {
			t.Errorf("got %s", response.Status)
		}
	})

	t.Run("a steer is taken while the turn goes on", func(t *testing.T) {
		gate, hold := hosted.NewGate(t, w), make(chan struct{})
		w.Model.Script(func(r model.Request) model.Reply {
			switch {
			case r.Side:
				return model.Reply{}
			case r.Has("the-steer"):
				return model.Reply{Hold: hold}
			case r.AfterTool():
				return model.Reply{Shell: "true"}
			}
			return model.Reply{Shell: gate.Command}
		})
		s.Begin(t, "cue-work")
		s.Await(t, bus.ToolStarted)
		gate.Reached(t)
		steer := s.Steer(t, "the-steer")
		gate.Release(t)
		if taken := s.Await(t, bus.InputTaken); taken.Input != steer {
			t.Errorf("%q was taken", taken.Text)
		}
		close(hold)
		s.End(t, bus.TurnCompleted)
		wantModel(t, w, "the-steer", "other-model")
	})

	t.Run("inputs that meet the end of a turn enter once", func(t *testing.T) {
		const count = 25
		w.Model.Script(nil)
		submit := func(id string) {
			if _, err := s.Submit(world.Context(t), harness.Input{ID: id, Text: id}); err != nil {
				t.Fatal(err)
			}
		}
		submit("<0>")
		for sent, taken, idle := 1, 0, false; taken < count || !idle; {
			select {
			case event := <-s.Events():
				idle = event.Kind == bus.TurnEnded
				switch {
				case event.Kind == bus.InputTaken:
					taken++
				case event.Kind == harness.InputDropped:
					submit(event.Input)
				case sent < count && (idle || event.Text == "k"): // the last word of a step
					submit(fmt.Sprintf("<%d>", sent))
					sent++
				}
			case <-time.After(world.Patience):
				t.Fatalf("stuck with %d of %d taken", taken, sent)
			}
		}
		requests := w.Model.Requests()
		for i := range count {
			if n := requests[len(requests)-1].Count(fmt.Sprintf("<%d>", i)); n != 1 {
				t.Errorf("the model has input %d %d times", i, n)
			}
		}
	})

	t.Run("an approval for the session lasts", func(t *testing.T) {
		guarded(w, "true")
		s.Begin(t, "cue-first")
		s.Answer(t, s.Await(t, bus.RequestRaised).Request, bus.AllowForSession, "")
		s.End(t, bus.TurnCompleted)
		s.Turn(t, "cue-second")
	})

	t.Run("an image for a model that takes none is refused", func(t *testing.T) {
		in := harness.Input{Text: "look", Images: []bus.Image{{MediaType: "image/png", Path: os.DevNull}}}
		if _, err := s.Submit(world.Context(t), in); bus.CodeOf(err) != bus.Unsupported {
			t.Errorf("got %v", err)
		}
	})

	t.Run("a compaction's summary is not the assistant's text", func(t *testing.T) {
		w.Model.Script(func(r model.Request) model.Reply {
			switch {
			case r.Side:
				return model.Reply{Text: "The summary."}
			case r.Fresh().Has("cue-full"):
				return model.Reply{Usage: model.Usage{Input: 990_000, Output: 5}}
			}
			return model.Reply{}
		})
		s.Seen = nil
		s.Turn(t, "cue-full")
		if said := s.Text(bus.TextDelta); s.Text(bus.Compacted) != "The summary." || strings.Contains(said, "summary") {
			t.Errorf("it said %q, and compacted to %q", said, s.Text(bus.Compacted))
		}
	})
}

func TestOpenCodeIsPromptlessByDefault(t *testing.T) {
	w := world.ForTest(t, "opencode")
	path := w.Home + "/.config/opencode/opencode.json"
	config, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, regexp.MustCompile(`"permission":.*`).ReplaceAll(config, nil), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := hosted.Start(t, OpenCode{}, hosted.Spec(t, w))
	if !s.Session().Promptless {
		t.Error("it is said to ask before it runs a command")
	}
}

func TestGemini(t *testing.T) {
	w := world.ForTest(t, "gemini")
	spec := hosted.Spec(t, w)
	spec.Agent.Model, spec.Agent.Unattended, spec.Session.ID = "gemini-2.5-pro", true, "0badf00d-0000-4000-8000-000000000000"
	s := hosted.Start(t, Gemini{}, spec)
	if got := s.Session(); got.ID == spec.Session.ID || !got.Promptless {
		t.Errorf("the session is %+v", got)
	}

	t.Run("unattended asks nothing", func(t *testing.T) {
		guarded(w, "touch made")
		s.Turn(t, "cue-make")
		if _, err := os.Stat(w.Workspace + "/made"); err != nil {
			t.Error(err)
		}
		wantModel(t, w, "cue-make", "gemini-2.5-pro")
	})

	t.Run("a thought has its title, and a call its name and command", func(t *testing.T) {
		w.Model.Script(func(r model.Request) model.Reply {
			if r.Side || r.AfterTool() {
				return model.Reply{}
			}
			return model.Reply{Thinking: "**The plan** Touch it.", Guarded: "touch it"}
		})
		s.Seen = nil
		s.Turn(t, "cue-think")
		call, result := s.Of(bus.ToolStarted)[0].Tool, s.Of(bus.ToolEnded)[0].Tool
		if s.Text(bus.ThinkingTitle) != "The plan" || s.Text(bus.ThinkingDelta) != "Touch it." {
			t.Errorf("it thought %q under %q", s.Text(bus.ThinkingDelta), s.Text(bus.ThinkingTitle))
		}
		if title, thought := s.Of(bus.ThinkingTitle)[0], s.Of(bus.ThinkingDelta)[0]; title.Thought == "" || title.Thought != thought.Thought {
			t.Errorf("the title is of the thought %q, and the text of %q", title.Thought, thought.Thought)
		}
		if call.Name != "run_shell_command" || call.Title != "nice sh -c 'touch it'" || string(call.Input) != `{"command":"nice sh -c 'touch it'"}` || result.Output != "" {
			t.Errorf("it called %s with %s, which gave %q", call.Name, call.Input, result.Output)
		}
	})

	t.Run("commands stay text", func(t *testing.T) {
		w.Model.Script(nil)
		for _, text := range []string{"/memory show", " \n/help", "$about"} {
			s.Turn(t, text)
			wantModel(t, w, text, "gemini-2.5-pro")
		}
	})

	t.Run("an input that an interrupt takes back is dropped", func(t *testing.T) {
		w.Model.Script(func(model.Request) model.Reply { return model.Reply{Hold: make(chan struct{})} })
		id := s.Begin(t, "cue-withdrawn")
		wantModel(t, w, "cue-withdrawn", "gemini-2.5-pro")
		if _, err := s.Submit(t.Context(), harness.Input{ID: "second", Text: "second"}); err == nil {
			t.Error("a second prompt, which would cancel the turn, was sent")
		}
		if err := s.Interrupt(t.Context()); err != nil {
			t.Fatal(err)
		}
		s.End(t, bus.TurnInterrupted)
		if recalled := s.Recalled(t, 0); s.Fate[id] != harness.InputDropped || strings.Contains(recalled, "cue-withdrawn") || !strings.Contains(recalled, "cue-make") {
			t.Errorf("its fate is %q, and the conversation holds %q", s.Fate[id], recalled)
		}
	})
}

func TestSummarize(t *testing.T) {
	for name, h := range map[string]harness.Summarizer{"opencode": OpenCode{}, "gemini": Gemini{}} {
		t.Run(name, func(t *testing.T) {
			w := world.ForTest(t, name)
			w.Model.Script(func(model.Request) model.Reply { return model.Reply{Text: "In short."} })
			spec := hosted.Spec(t, w)
			spec.Session.Model = "mock/other-model"
			if text, err := h.Summarize(world.Context(t), spec, "cue-words @no-tools.toml @opencode.json"); err != nil || text != "In short." {
				t.Fatalf("got %q, %v", text, err)
			}
			for _, r := range w.Model.Requests() {
				if len(r.Tools) > 0 || !r.Has("cue-words") || r.Has(`"deny"`) || r.Model != "other-model" && !strings.Contains(r.Model, "flash-lite") {
					t.Errorf("%s had the tools %v, and was told %s", r.Model, r.Tools, r.Text())
				}
			}
			if kept := w.Background(w.Command(t.Context(), "grep", "-rl", "cue-words", w.Home)).Wait(); kept.Code != 1 {
				t.Errorf("it left a session: %s", kept)
			}
		})
	}
}

func TestAFailedStartNamesItsCause(t *testing.T) {
	w := world.ForTest(t, "gemini")
	for want, args := range map[string][]string{
		"needs a command": nil,
		"no-such-flag":    {"sh", "-c", "echo no-such-flag >&2; exit 2"},
		"logged out":      {"gemini", "--acp"},
	} {
		spec := hosted.Spec(t, w)
		spec.Agent.Args = args
		delete(spec.Env, "GEMINI_API_KEY")
		delete(spec.Env, "GOOGLE_GEMINI_BASE_URL")
		conn, err := Generic{}.Start(world.Context(t), spec)
		if err == nil {
			conn.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", args, err, want)
		}
	}
}

func TestOnlyOurToolsArePreApproved(t *testing.T) {
	for call, want := range map[string]bool{
		`{"kind":"other","title":"x","_meta":{"gemini-cli":{"mcp":{"server_name":"supercode"}}}}`:          true,
		`{"kind":"other","title":"send_message","_meta":{"gemini-cli":{"mcp":{"server_name":"another"}}}}`: false,
		`{"kind":"other","title":"supercode_send_message"}`:                                                true,
		`{"kind":"execute","title":"supercode_send_message"}`:                                              false,
		`{"kind":"other","title":"supercode_extras_delete"}`:                                               false,
	} {
		r := request{permissionParams: permissionParams{ToolCall: harness.Parse[update]([]byte(call))}}
		if r.ours() != want {
			t.Errorf("%s: got %t", call, !want)
		}
	}
}
