package claude

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func TestLinesThatAHookSeesAsOne(t *testing.T) {
	w, spec := setup(t)
	put(t, settingsFile(w), `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "if grep -q forbidden; then echo house-rule >&2; exit 2; fi"}]}]}}`)
	s := hosted.Start(t, Harness{}, spec)
	id := s.Begin(t, "forbidden")
	if turn := s.End(t, bus.TurnFailed); !strings.Contains(turn.Error, "house-rule") || s.Fate[id] != harness.InputBlocked {
		t.Errorf("want the hook's reason and the input blocked\n%s", s)
	}

	pause := make(chan struct{})
	w.Model.Script(model.When("speak", model.Reply{Text: "at length", Pause: pause}))
	s.Begin(t, "speak")
	s.Await(t, bus.TextDelta)
	innocent, guilty := s.Steer(t, "innocent"), s.Steer(t, "forbidden")
	close(pause)
	for s.Fate[guilty] == "" {
		s.Await(t, bus.TurnEnded)
	}
	for len(s.Of(bus.TurnEnded)) < len(s.Of(bus.TurnBegan)) {
		s.Await(t, bus.TurnEnded)
	}
	s.Turn(t, "and now")
	if latest(w).Has("innocent") != (s.Fate[innocent] == bus.InputTaken) || s.Fate[innocent] == harness.InputBlocked {
		t.Errorf("a line that was joined to a blocked one is misreported\n%s", s)
	}
}

// An interrupt can meet an input at any stage. Its fate must match the conversation at each.
func TestInterruptAtOnce(t *testing.T) {
	w, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	texts := map[string]string{}
	for range 20 {
		text := "token-" + bus.RandomHex(4)
		texts[s.Begin(t, text)] = text
		if err := s.Interrupt(t.Context()); err != nil {
			t.Fatal(err)
		}
		s.Await(t, bus.TurnEnded)
	}
	s.Turn(t, "the end")
	for id, text := range texts {
		if n := latest(w).Count(text); s.Fate[id] == "" || (n == 1) != (s.Fate[id] == bus.InputTaken) {
			t.Errorf("the model has %s %d times, and its fate is %q", text, n, s.Fate[id])
		}
	}
}

func TestLargestBodyArrivesWhole(t *testing.T) {
	w, spec := setup(t)
	text := strings.Repeat("é<\"\n\x1b.x", 1<<17)
	hosted.Start(t, Harness{}, spec).Turn(t, text)
	if !latest(w).Has(text) {
		t.Error("the text was changed")
	}
}

func TestPeerMessageStartsATurn(t *testing.T) {
	_, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	s.Turn(t, "hello")
	s.Seen = nil
	inbox, err := net.Dial("unix", identify(t, s, spec.Env).Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer inbox.Close()
	if _, err := inbox.Write([]byte(`{"type":"user","message":{"role":"user","content":"from-a-peer"}}` + "\n")); err != nil {
		t.Fatal(err)
	}
	s.End(t, bus.TurnCompleted)
	s.Stop(t)
	if strings.Count(s.Text(bus.InputTaken), "from-a-peer") != 1 || strings.Count(s.Recalled(t, 0), "from-a-peer") != 1 {
		t.Errorf("recalled %q\n%s", s.Recalled(t, 0), s)
	}
}

func TestSubagentIsNotTheSession(t *testing.T) {
	w, spec := setup(t)
	spec.Agent.Args = []string{"--forward-subagent-text"}
	s := hosted.Start(t, Harness{}, spec)
	w.Model.Script(func(r model.Request) model.Reply {
		switch {
		case r.Has("delegate") && len(r.Of(model.ToolCall)) == 0:
			return model.Reply{Calls: []model.Call{{Name: "Agent", Input: `{"description":"help","prompt":"errand","subagent_type":"general-purpose"}`}}}
		case r.Has("delegate"):
			return model.Reply{}
		case r.AfterTool():
			return model.Reply{Text: "aside"}
		}
		return model.Reply{Text: "aside", Shell: "true"}
	})
	for s.Turn(t, "delegate"); !slices.ContainsFunc(w.Model.Requests(), func(r model.Request) bool { return r.Has("delegate") && r.Has("aside") }); {
		s.End(t, bus.TurnCompleted)
	}
	if strings.Contains(s.Text(bus.TextDelta), "aside") || len(s.Of(bus.ToolStarted)) != 1 {
		t.Errorf("the subagent's output shows\n%s", s)
	}
}

func TestCompactionWithinATurn(t *testing.T) {
	w, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	compacting, finish := make(chan struct{}, 8), make(chan struct{})
	w.Model.Script(func(r model.Request) model.Reply {
		switch {
		case r.Compaction:
			compacting <- struct{}{}
			return model.Reply{Text: "<summary>the-gist</summary>", Hold: finish}
		case r.Fresh().Has("fill up") && !r.Has("the-gist"):
			return model.Reply{Shell: "true", Usage: model.Usage{Input: 990_000, Output: 5}}
		}
		return model.Reply{}
	})
	s.Turn(t, "hello")
	s.Turn(t, "again")
	s.Begin(t, "fill up")
	select {
	case <-compacting:
	case <-world.Context(t).Done():
		t.Fatal("no compaction began")
	}
	id := s.Steer(t, "meanwhile")
	close(finish)
	for s.Fate[id] == "" {
		s.End(t, bus.TurnCompleted)
	}
	s.Stop(t)
	if !strings.Contains(s.Text(bus.Compacted), "the-gist") || strings.Contains(s.Text(bus.TextDelta), "the-gist") || latest(w).Count("meanwhile") != 1 {
		t.Errorf("want the summary apart from the text, and the steer once\n%s", s)
	}
	if got := s.Text(bus.InputTaken); got != "helloagainfill upmeanwhile" {
		t.Errorf("took %q", got)
	}
	if got := s.Recalled(t, 0); got != "hello\nagain\nfill up\nmeanwhile\n" {
		t.Errorf("recalled %q", got)
	}
}

func TestSummarize(t *testing.T) {
	w, spec := setup(t)
	w.Model.Script(func(model.Request) model.Reply { return model.Reply{Text: "in short"} })
	got, err := Harness{}.Summarize(world.Context(t), spec, "/clear it up")
	if got != "in short" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	if r := latest(w); len(w.Model.Requests()) != 1 || len(r.Tools) != 0 || !strings.Contains(r.Model, "haiku") || !r.Has("/clear it up") {
		t.Errorf("the call was %+v", r)
	}
	if stored, _ := filepath.Glob(w.Env["CLAUDE_CONFIG_DIR"] + "/projects/*/*.jsonl"); len(stored) != 0 {
		t.Errorf("it left %v", stored)
	}
	w.Model.Script(func(model.Request) model.Reply { return model.Reply{Status: 400, Text: "unwell"} })
	if _, err := (Harness{}).Summarize(world.Context(t), spec, "again"); err == nil || !strings.Contains(err.Error(), "unwell") {
		t.Errorf("got %v", err)
	}
}
