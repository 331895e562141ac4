package provider

import (
	"strings"
	"testing"

	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
)

// TestTheWalkThrough runs the sh blocks of the manual's page as one script.
func TestTheWalkThrough(t *testing.T) {
	t.Parallel()
	s := newStage(t, "recap_timeout = '1m'\n", "claude-code")
	s.summarize(model.Reply{Text: "Made notes.txt."})
	s.Model.On("Create notes.txt", model.Reply{Guarded: "touch notes.txt"}, model.Reply{Text: "I created notes.txt."})
	output := manual.Read(t, s.World, "docs/provider.md").Rest(t)
	rest := output
	for _, want := range []string{
		`"turn_started"`, `"turn_input_required"`, `"tool_end"`, `{"kind":"done","text":"I created notes.txt."}`, `"turn_completed"`,
		`{"kind":"user_message","text":"Create notes.txt."}`, `"recap":"Made notes.txt."`, `"cancelled":true`, `"turn_cancelled"`, "revoked k-",
	} {
		must.Contain(t, "the rest of the output", rest, want)
		_, rest, _ = strings.Cut(rest, want)
	}
	if strings.Contains(output, `"error"`) {
		t.Errorf("a step failed: %s", output)
	}
}
