package acp

import (
	"os"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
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
		if call.Name != "run_shell_command" || call.Title != "nice sh -c 'touch it'" || string(call.Input) != `{"command":"nice sh -c 'touch it'"}` || result.Failed {
			t.Errorf("it called %s with %s, which gave %q", call.Name, call.Input, result.Output)
		}
	})

	t.Run("a turn has its context", func(t *testing.T) {
		w.Model.Script(model.When("cue-context", model.Reply{Usage: model.Usage{Input: 1000, Output: 100}}))
		if turn := s.Turn(t, "cue-context"); turn.Context.Used != 1100 || turn.Context.Size < 100_000 {
			t.Errorf("the turn is %+v", turn)
		}
	})

	t.Run("a prompt that an invalid reply takes back is dropped", func(t *testing.T) {
		w.Model.Script(func(model.Request) model.Reply { return model.Reply{Thinking: "hm", Deltas: []string{""}} })
		s.Seen = nil
		id := s.Begin(t, "cue-invalid")
		s.End(t, bus.TurnFailed)
		if s.Fate[id] != harness.InputDropped || strings.Contains(s.Recalled(t, 0), "cue-invalid") || strings.Contains(s.Text(bus.ThinkingDelta), "Retrying") {
			t.Errorf("its fate is %q\n%s", s.Fate[id], s)
		}
	})

	t.Run("a prompt that is taken back after some text goes along with the next", func(t *testing.T) {
		w.Model.Script(func(model.Request) model.Reply { return model.Reply{Text: "Let me", Finish: "MALFORMED_FUNCTION_CALL"} })
		s.Begin(t, "cue-malformed")
		s.End(t, bus.TurnFailed)
		w.Model.Script(nil)
		s.Turn(t, "cue-one")
		s.Turn(t, "cue-two")
		if n := must.Get(w.Model.Wait(world.Context(t), model.Told("cue-two")))(t).Count("cue-malformed"); n != 1 {
			t.Errorf("the model has it %d times", n)
		}
	})

	t.Run("an outage is a pause, and its prompt is dropped", func(t *testing.T) {
		for _, outage := range []model.Outage{model.UsageLimit(time.Hour), model.LostLogin, model.FullContext} {
			w.Model.Refuse(outage)
			id := s.Begin(t, "cue-outage")
			turn := s.End(t, bus.TurnFailed)
			if turn.Pause == nil || turn.Pause.Kind != outage.Kind || s.Fate[id] != harness.InputDropped {
				t.Errorf("%s gave %+v, from %q, and the fate %q", outage.Kind, turn.Pause, turn.Error, s.Fate[id])
			}
		}
		w.Model.Refuse(model.Overload)
		s.Begin(t, "cue-overload")
		if pause := s.Await(t, harness.ModelPaused).Pause; pause.Kind != bus.Unreachable || !pause.SelfResumes || pause.Until.IsZero() {
			t.Errorf("the pause is %+v", pause)
		}
		must.Pass(t, s.Interrupt(t.Context()))
		s.End(t, bus.TurnInterrupted)
		w.Model.Recover()
	})

	t.Run("a long result reaches the model whole", func(t *testing.T) { s.WantWholeResult(t, w, Gemini{}) })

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
	hosted.WantSummary(t, world.ForTest(t, "gemini"), Gemini{}, "flash-lite")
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
