package hosted

import (
	"fmt"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// WantWholeResult checks that a command's output of nearly Info.ToolResultBytes reaches the model, and is reported, uncut.
func (s *Session) WantWholeResult(t *testing.T, w *world.World, h harness.Harness) {
	t.Helper()
	line := strings.Repeat("x", 99)
	lines := h.Info().ToolResultBytes / 100
	w.Model.Script(model.When("cue-long-result", model.Reply{Shell: fmt.Sprintf("yes %s | head -n %d", line, lines)}))
	s.Seen = nil
	s.Turn(t, "cue-long-result")
	request := must.Get(w.Model.Wait(world.Context(t), model.Told(line+"\n"+line)))(t)
	if got, reported := request.Fresh().Count(line), strings.Count(s.Of(bus.ToolEnded)[0].Tool.Output, line); got < lines || reported != lines {
		t.Errorf("of %d lines the model got %d, and %d were reported\n%s", lines, got, reported, s)
	}
}

// WantSummary checks that a summary comes from a model with that in its name, with no tool, no attached file and no session left.
func WantSummary(t *testing.T, w *world.World, h harness.Summarizer, name string) {
	t.Helper()
	w.Model.Script(func(model.Request) model.Reply { return model.Reply{Text: "In short."} })
	spec := Spec(t, w)
	spec.Session.Model = "mock/other-model"
	if text, err := h.Summarize(world.Context(t), spec, "cue-words @no-tools.toml @opencode.json"); err != nil || text != "In short." {
		t.Fatalf("got %q, %v", text, err)
	}
	for _, r := range w.Model.Requests() {
		if len(r.Tools) > 0 || !r.Has("cue-words") || r.Has(`"deny"`) || !strings.Contains(r.Model, name) {
			t.Errorf("%s had the tools %v, and was told %s", r.Model, r.Tools, r.Text())
		}
	}
	if kept := w.Background(w.Command(t.Context(), "grep", "-rl", "cue-words", w.Home)).Wait(); kept.Code != 1 {
		t.Errorf("it left a session: %s", kept)
	}
}
