package claude

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/must"
)

func TestMessagesThatWaitedTogetherShareATurn(t *testing.T) {
	const prompt = `{"type":"user","timestamp":"2027-01-02T10:00:%sZ","origin":{"kind":"peer"},"message":{"content":"<cross-session-message>x"}}` + "\n"
	const answer = `{"type":"assistant","message":{"id":"a","stop_reason":"end_turn","content":[{"type":"text","text":"ok"}]}}` + "\n"
	for second, want := range map[string][]bus.TurnStatus{"00.002": {bus.TurnCompleted}, "09.000": {bus.TurnInterrupted, bus.TurnCompleted}} {
		path := t.TempDir() + "/transcript.jsonl"
		must.Pass(t, os.WriteFile(path, fmt.Appendf(nil, prompt+prompt+answer, "00.000", second), 0o600))
		var ends []bus.TurnStatus
		must.Get(Harness{}.History(path, 0, func(e harness.Event) {
			if e.Kind == bus.TurnEnded {
				ends = append(ends, e.End.Status)
			}
		}))(t)
		if !slices.Equal(ends, want) {
			t.Errorf("with the second at %s s, the turns ended %q", second, ends)
		}
	}
}
