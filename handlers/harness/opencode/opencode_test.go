package opencode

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

// summary has the heading without which version 2 takes no summary.
const summary = "## Objective\nThe summary."

// secretRead is a call that needs permission as OpenCode comes.
func secretRead(isV2 bool) model.Call {
	if isV2 {
		return model.Call{Name: "read", Input: `{"path":"secrets.env"}`}
	}
	return model.Call{Name: "read", Input: `{"filePath":"secrets.env"}`}
}

// wantWork reads the turn that the end of some work begins.
func wantWork(t *testing.T, s *hosted.Session, kind bus.WorkKind) {
	t.Helper()
	notice := s.Await(t, bus.InputTaken)
	s.End(t, bus.TurnCompleted)
	began, ended := s.Of(harness.WorkBegan), s.Of(harness.WorkEnded)
	if len(began) != 1 || len(ended) != 1 || began[0].Work.Kind != kind || notice.Work == nil || notice.Work.ID != began[0].Work.ID || ended[0].Work.ID != notice.Work.ID {
		t.Errorf("want one %s, and a notice of its end\n%s", kind, s)
	}
}

// onEach runs a test on both versions.
func onEach(t *testing.T, test func(*testing.T, *world.World)) {
	for _, program := range []string{"opencode", world.OpenCode2} {
		t.Run(program, func(t *testing.T) { test(t, world.ForTest(t, program)) })
	}
}

func TestOpenCode(t *testing.T) { onEach(t, testOpenCode) }

func testOpenCode(t *testing.T, w *world.World) {
	w.Env["OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS"] = "1"
	spec := hosted.Spec(t, w)
	spec.Agent.Model, spec.Session.ID = "mock/other-model", "ses_lost"
	s := hosted.Start(t, Harness{}, spec)
	isV2 := s.Conn.(*conn).server.isV2
	if got := s.Session(); got.ID == spec.Session.ID || got.Promptless {
		t.Errorf("the session is %+v", got)
	}

	t.Run("its port needs a password", func(t *testing.T) {
		response, err := http.Get(s.Conn.(*conn).server.url + "/api/session")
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

	t.Run("a turn has its cost and context", func(t *testing.T) {
		w.Model.Script(model.When("cue-cost", model.Reply{Usage: model.Usage{Input: 1000, Output: 100}}))
		if turn := s.Turn(t, "cue-cost"); turn.Cost != 3*1000+15*100 || turn.Context != (bus.Context{Used: 1100, Size: 200_000}) {
			t.Errorf("the turn is %+v", turn)
		}
	})

	t.Run("a long result reaches the model whole", func(t *testing.T) { s.WantWholeResult(t, w, Harness{}) })

	t.Run("a question waits for its answer", func(t *testing.T) {
		w.Model.Script(model.When("cue-question", model.Reply{Calls: []model.Call{{
			Name: "question", Input: `{"questions":[{"question":"Which?","header":"h","options":[{"label":"this","description":"d"}]}]}`,
		}}}))
		s.Begin(t, "cue-question")
		request := s.Await(t, bus.RequestRaised).Request
		if request.Kind != bus.Question || request.Summary != "Which? (this)" {
			t.Errorf("the request is %+v", request)
		}
		s.Answer(t, request, bus.Allow, "the-other-one")
		s.End(t, bus.TurnCompleted)
		wantModel(t, w, "the-other-one", "other-model")
	})

	t.Run("a subagent's request and work outlast the turn", func(t *testing.T) {
		call := model.Call{Name: "task", Input: `{"subagent_type":"general","description":"look","prompt":"cue-child","background":true}`}
		if isV2 {
			call = model.Call{Name: "subagent", Input: strings.Replace(call.Input, "subagent_type", "agent", 1)}
		}
		hold := make(chan struct{})
		w.Model.Script(nil)
		w.Model.On("cue-parent", model.Reply{Calls: []model.Call{call}})
		w.Model.OnFunc("cue-child", func(model.Request) model.Reply {
			return model.Reply{Shell: "true", Calls: []model.Call{secretRead(isV2)}, Hold: hold}
		})
		s.Seen = nil
		s.Turn(t, "cue-parent")
		close(hold)
		s.Answer(t, s.Await(t, bus.RequestRaised).Request, bus.Allow, "")
		wantWork(t, s, bus.SubagentWork)
		if n := len(s.Of(bus.ToolEnded)); n != 1 {
			t.Errorf("%d results are given as the main conversation's", n)
		}
	})

	if isV2 {
		t.Run("a command goes on in the background", func(t *testing.T) {
			gate := hosted.NewGate(t, w)
			w.Model.Script(model.When("cue-serve", model.Reply{Calls: []model.Call{
				{Name: "shell", Input: fmt.Sprintf(`{"command":"%s '%s'","background":true}`, model.FreeShell, gate.Command)},
			}}))
			s.Seen = nil
			s.Turn(t, "cue-serve")
			gate.Reached(t)
			gate.Release(t)
			wantWork(t, s, bus.CommandWork)
		})
	}

	t.Run("an outage is a pause", func(t *testing.T) {
		w.Model.Script(nil)
		for _, outage := range []model.Outage{model.UsageLimit(time.Hour), {Kind: bus.Unreachable, Retry: true}, model.LostLogin, model.FullContext} {
			w.Model.Refuse(outage)
			s.Seen = nil
			id := s.Begin(t, "cue-outage")
			var pause *bus.Pause
			if outage.Retry || outage.Kind == bus.UsageLimit && !isV2 {
				pause = s.Await(t, harness.ModelPaused).Pause
				must.Pass(t, s.Interrupt(t.Context()))
				s.End(t, bus.TurnInterrupted)
			} else {
				pause = s.End(t, bus.TurnFailed).Pause
			}
			if pause == nil || pause.Kind != outage.Kind || pause.Until.Before(outage.Until) || s.Fate[id] != bus.InputTaken || len(s.Of(harness.ModelHeard)) > 0 {
				t.Errorf("%s gave %+v\n%s", outage.Kind, pause, s)
			}
		}
		w.Model.Recover()
	})

	t.Run("a compaction's summary is not the assistant's text", func(t *testing.T) {
		w.Model.Script(func(r model.Request) model.Reply {
			switch {
			case r.Side, r.Fresh().Has("## Objective") && !r.Fresh().Has("The summary."):
				return model.Reply{Text: summary}
			case r.Fresh().Has("cue-full"):
				return model.Reply{Usage: model.Usage{Input: 990_000, Output: 5}}
			}
			return model.Reply{}
		})
		s.Seen = nil
		s.Turn(t, "cue-full")
		s.Turn(t, "cue-after") // version 2 compacts before a step
		must.Pass(t, s.Conn.(harness.Compactor).Compact(t.Context()))
		s.End(t, bus.TurnCompleted)
		if said := s.Text(bus.TextDelta); s.Text(bus.Compacted) != summary+summary || strings.Contains(said, "summary") {
			t.Errorf("want two compactions\n%s", s)
		}
	})
}

func TestItIsPromptlessByDefault(t *testing.T) { onEach(t, testPromptless) }

func testPromptless(t *testing.T, w *world.World) {
	path := w.Home + "/.config/opencode/opencode.json"
	config, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, regexp.MustCompile(`"permission":.*`).ReplaceAll(config, nil), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := hosted.Start(t, Harness{}, hosted.Spec(t, w))
	if !s.Session().Promptless {
		t.Error("it is said to ask before it runs a command")
	}
}

func TestSummarize(t *testing.T) {
	onEach(t, func(t *testing.T, w *world.World) { hosted.WantSummary(t, w, Harness{}, "other-model") })
}
