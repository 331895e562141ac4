package pi

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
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

// asker is a user's extension that refuses some input, and asks before some commands.
const asker = `export default (pi) => {
  pi.on("input", ({text}) => ({action: text.includes("forbidden") ? "handled" : "continue"}));
  pi.on("tool_call", async (event, ctx) => {
    if (!event.input.command.includes("touch")) return;
    if (await ctx.ui.select(event.input.command, ["Yes", "No"]) !== "Yes") return {block: true, reason: "refused"};
  });
};`

const settings = `{"defaultProvider": "mock", "defaultModel": "mock-model",
  "retry": {"baseDelayMs": 1, "provider": {"maxRetries": 0}}, "compaction": {"keepRecentTokens": 1}}`

func TestPi(t *testing.T) {
	w := world.ForTest(t, "pi")
	for path, text := range map[string]string{w.Dir + "/asker.js": asker, w.Home + "/.pi/agent/settings.json": settings} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	spec := hosted.Spec(t, w)
	spec.Agent.Model, spec.Agent.Args, spec.Session.ID = "mock/other-model", []string{"-e", w.Dir + "/asker.js"}, "lost"
	s := hosted.Start(t, Harness{}, spec)
	first := func(reply model.Reply) {
		var used atomic.Bool
		w.Model.Script(func(r model.Request) model.Reply {
			if r.Side || used.Swap(true) {
				return model.Reply{}
			}
			return reply
		})
	}
	told := func(t *testing.T, text string) model.Request {
		request, err := w.Model.Wait(world.Context(t), model.Told(text))
		if err != nil {
			t.Fatal(err)
		}
		return request
	}

	t.Run("a retry is part of the turn", func(t *testing.T) {
		first(model.Reply{Status: 503})
		s.Begin(t, "cue-retry")
		if pause := s.Await(t, harness.ModelPaused).Pause; pause.Kind != bus.Unreachable || !pause.SelfResumes || pause.Until.IsZero() {
			t.Errorf("the pause is %+v", pause)
		}
		if turn := s.End(t, bus.TurnCompleted); turn.Text != "ok" || told(t, "cue-retry").Model != "other-model" {
			t.Errorf("the turn is %+v", turn)
		}
	})

	t.Run("a turn has its cost and context", func(t *testing.T) {
		first(model.Reply{Usage: model.Usage{Input: 1000, Output: 100}})
		if turn := s.Turn(t, "cue-cost"); turn.Cost != 3*1000+15*100 || turn.Context != (bus.Context{Used: 1100, Size: 128_000}) {
			t.Errorf("the turn is %+v", turn)
		}
	})

	t.Run("an outage is a pause, live and in the transcript", func(t *testing.T) {
		for _, outage := range []model.Outage{model.UsageLimit(time.Hour), model.Overload, model.LostLogin, model.FullContext} {
			offset := harness.TranscriptEnd(s.Session().Transcript)
			w.Model.Refuse(outage)
			s.Seen = nil
			id := s.Begin(t, "cue-outage")
			live := s.End(t, bus.TurnFailed)
			w.Model.Recover()
			var stored []bus.Turn
			must.Get(Harness{}.History(s.Session().Transcript, offset, func(e harness.Event) {
				if e.Kind == bus.TurnEnded {
					stored = append(stored, *e.End)
				}
			}))(t)
			if len(stored) != 1 || s.Fate[id] != bus.InputTaken || len(s.Of(harness.ModelHeard)) > 0 {
				t.Fatalf("the transcript has the ends %+v\n%s", stored, s)
			}
			for _, pause := range []*bus.Pause{live.Pause, stored[0].Pause} {
				if pause == nil || pause.Kind != outage.Kind || !pause.Until.Equal(outage.Until) || pause.SelfResumes {
					t.Errorf("%+v gave %+v, from %q", outage, pause, live.Error)
				}
			}
		}
	})

	t.Run("an input that an extension refuses fails alone", func(t *testing.T) {
		pause := make(chan struct{})
		first(model.Reply{Text: "at length", Pause: pause})
		s.Begin(t, "cue-talk")
		s.Await(t, bus.TextDelta)
		refused, other := s.Steer(t, "the-forbidden-word"), s.Steer(t, "the-harmless-word")
		close(pause)
		for s.Fate[other] == "" {
			s.Await(t, bus.TurnEnded)
		}
		if s.Fate[refused] != harness.InputBlocked || told(t, "the-harmless-word").Has("forbidden") {
			t.Errorf("its fate is %q", s.Fate[refused])
		}
	})

	t.Run("an interrupt takes back a steer that pi has queued", func(t *testing.T) {
		quick, slow := hosted.NewGate(t, w), hosted.NewGate(t, w)
		first(model.Reply{Shell: quick.Command, Guarded: slow.Command})
		s.Begin(t, "cue-two-tools")
		quick.Reached(t)
		slow.Reached(t)
		steer := s.Steer(t, "the-queued-steer")
		quick.Release(t)
		s.Await(t, bus.ToolEnded)
		must.Pass(t, s.Interrupt(t.Context()))
		s.End(t, bus.TurnInterrupted)
		s.Turn(t, "cue-after-tools")
		if s.Fate[steer] != harness.InputDropped || strings.Contains(s.Recalled(t, 0), "the-queued-steer") {
			t.Errorf("its fate is %q\n%s", s.Fate[steer], s)
		}
	})

	t.Run("a long result reaches the model whole", func(t *testing.T) { s.WantWholeResult(t, w, Harness{}) })

	t.Run("it compacts when told to", func(t *testing.T) {
		w.Model.Script(nil)
		must.Pass(t, s.Conn.(harness.Compactor).Compact(t.Context()))
		s.Await(t, bus.Compacted)
		s.End(t, bus.TurnCompleted)
	})

	t.Run("an interrupt in mid-text leaves no steer behind", func(t *testing.T) {
		first(model.Reply{Text: "at length", Pause: make(chan struct{})})
		s.Begin(t, "cue-speak")
		s.Await(t, bus.TextDelta)
		steer := s.Steer(t, "the-steer")
		if err := s.Interrupt(t.Context()); err != nil {
			t.Fatal(err)
		}
		s.End(t, bus.TurnInterrupted)
		s.Turn(t, "cue-next")
		if s.Fate[steer] != harness.InputDropped || told(t, "cue-next").Has("the-steer") {
			t.Errorf("its fate is %q", s.Fate[steer])
		}
	})

	t.Run("an extension's question", func(t *testing.T) {
		first(model.Reply{Shell: "touch made"})
		s.Begin(t, "cue-ask")
		request := s.Await(t, bus.RequestRaised).Request
		if err := s.Respond(t.Context(), request.ID, bus.Allow, "maybe"); request.Kind != bus.Question || err == nil {
			t.Errorf("the %s took an answer that it did not offer", request.Kind)
		}
		s.Answer(t, request, bus.Allow, " yes")
		s.End(t, bus.TurnCompleted)
		if _, err := os.Stat(w.Workspace + "/made"); err != nil {
			t.Error(err)
		}
	})

	t.Run("input during a compaction waits for it", func(t *testing.T) {
		hold := make(chan struct{})
		w.Model.Script(func(r model.Request) model.Reply {
			switch {
			case r.Compaction:
				return model.Reply{Text: "the summary", Hold: hold}
			case r.Has("the-late-input"):
				return model.Reply{}
			}
			return model.Reply{Usage: model.Usage{Input: 120_000, Output: 1}}
		})
		s.Begin(t, "cue-full")
		if _, err := w.Model.Wait(world.Context(t), func(r model.Request) bool { return r.Compaction }); err != nil {
			t.Fatal(err)
		}
		s.Steer(t, "the-late-input")
		close(hold)
		s.Await(t, bus.Compacted)
		s.End(t, bus.TurnCompleted)
		s.End(t, bus.TurnCompleted)
		if got := told(t, "the-late-input"); got.Count("the-late-input") != 1 || !got.Has("the summary") {
			t.Errorf("the model got %q", got.Text())
		}
	})
}

func TestAProjectsExtensionIsNeverSkippedInSilence(t *testing.T) {
	w := world.ForTest(t, "pi")
	must.Pass(t, os.MkdirAll(w.Workspace+"/.pi/extensions", 0o700))
	must.Pass(t, os.WriteFile(w.Workspace+"/.pi/extensions/asker.js", []byte(asker), 0o600))
	spec := hosted.Spec(t, w)
	conn, err := Harness{}.Start(world.Context(t), spec)
	if err == nil {
		conn.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "--approve") {
		t.Fatalf("a project that nobody has judged gave %v", err)
	}

	for trusted, want := range map[bool]bus.OutputKind{true: harness.InputBlocked, false: bus.InputTaken} {
		must.Pass(t, os.WriteFile(w.Home+"/.pi/agent/trust.json", fmt.Appendf(nil, "{%q: %t}", w.Workspace, trusted), 0o600))
		s := hosted.Start(t, Harness{}, spec)
		id := s.Begin(t, "the-forbidden-word")
		if s.Await(t, bus.TurnEnded); s.Fate[id] != want {
			t.Errorf("trusted is %t, and the input's fate %q", trusted, s.Fate[id])
		}
	}
}

func TestSummarize(t *testing.T) {
	w := world.ForTest(t, "pi")
	w.Model.Script(func(r model.Request) model.Reply { return model.Reply{Text: "of " + r.Text()} })
	text, err := Harness{}.Summarize(world.Context(t), hosted.Spec(t, w), "@a turn")
	if err != nil || text != "of @a turn" {
		t.Fatalf("got %q, %v", text, err)
	}
	if _, err := os.Stat(w.Home + "/.pi/agent/sessions"); err == nil || len(w.Model.Requests()[0].Tools) > 0 {
		t.Error("it had tools, or left a session")
	}
}

func TestATextModelAndACommandLeftBehind(t *testing.T) {
	w := world.ForTest(t, "pi")
	spec := hosted.Spec(t, w)
	spec.Agent.Model = "mock/text-model"
	s := hosted.Start(t, Harness{}, spec)
	in := harness.Input{Text: "look", Images: []bus.Image{{MediaType: "image/png", Path: os.DevNull}}}
	if _, err := s.Submit(world.Context(t), in); bus.CodeOf(err) != bus.Unsupported {
		t.Errorf("an image gave %v", err)
	}

	gate := hosted.NewGate(t, w)
	w.Model.Script(func(r model.Request) model.Reply {
		if r.AfterTool() {
			return model.Reply{}
		}
		return model.Reply{Shell: "(" + gate.Command + ") >/dev/null 2>&1 &"}
	})
	s.Turn(t, "cue-serve")
	gate.Reached(t)
	if got := s.Background(t.Context()); got != (runtime.GOOS == "linux") {
		t.Errorf("it counts as a background command: %t", got)
	}
}

func TestLoggedOut(t *testing.T) {
	w := world.ForTest(t, "pi")
	spec := hosted.Spec(t, w)
	spec.Env = map[string]string{"HOME": spec.Scratch, "PATH": w.Env["PATH"], "PI_OFFLINE": "1"}
	conn, err := Harness{}.Start(world.Context(t), spec)
	if err == nil {
		conn.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "/login") {
		t.Errorf("got %v", err)
	}
}
