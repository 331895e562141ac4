package codex

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
	"supercode/scripts/lab/must"
)

// historyOf reads a rollout of these lines.
func historyOf(t *testing.T, lines ...string) []harness.Event {
	path := t.TempDir() + "/rollout.jsonl"
	must.Have(0, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return historyFrom(path, 0)
}

func historyFrom(path string, offset int64) (events []harness.Event) {
	must.Have(Harness{}.History(path, offset, func(event harness.Event) { events = append(events, event) }))
	return events
}

func TestARolloutIsReadBackwardsWhateverItsLinesLengths(t *testing.T) {
	var text strings.Builder
	var starts []int64
	for _, length := range []int{0, 8<<10 - 12, 5, 3 << 20, 8 << 10, 1, 70_000} {
		starts = append(starts, int64(text.Len()))
		fmt.Fprintf(&text, "{\"type\":%q}\n", strings.Repeat("x", length))
	}
	path := t.TempDir() + "/rollout.jsonl"
	must.Have(0, os.WriteFile(path, []byte(text.String()), 0o600))
	for count, offset := range append(starts, int64(text.Len())) {
		var got []int64
		for r := range rollout(path).before(offset, "type") {
			if got = slices.Insert(got, 0, r.start); r.start+int64(len(r.Type))+12 != offset {
				t.Errorf("the line at %d is not whole", r.start)
			}
			offset = r.start
		}
		if !slices.Equal(got, starts[:count]) {
			t.Errorf("the lines start at %d, want %d", got, starts[:count])
		}
	}
}

func TestMailIsFoundOnceWhereverAKillCutItsRecord(t *testing.T) {
	const (
		raw  = `{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":%s}]}}`
		said = `{"type":"response_item","payload":{"type":"message","role":"assistant","name":"user","content":[{"type":"output_text","text":%s}]}}`
		note = `{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":%s}],` +
			`"internal_chat_message_metadata_passthrough":{"content_item_kinds":["multi_agent.subagent_notification"]}}}`
		event = `{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"UserMessage","content":[{"type":"text","text":%s}]}}}`
	)
	mail := envelope.Render([]bus.Message{{ID: bus.NewMessageID(), Body: "hello"}}, 0, envelope.Tools, time.Time{})
	for _, c := range []struct {
		text  string
		lines []string
		want  int
	}{
		{mail, []string{raw, event}, 1},
		{mail, []string{raw}, 1},
		{mail, []string{said}, 0},
		{mail, []string{note}, 0},
		{"<environment_context>", []string{raw}, 0},
		{"a person's words", []string{raw, event}, 1},
	} {
		var lines, inputs []string
		for _, line := range c.lines {
			lines = append(lines, fmt.Sprintf(line, must.Have(json.Marshal(c.text))))
		}
		for _, event := range historyOf(t, lines...) {
			if event.Kind == bus.InputTaken {
				inputs = append(inputs, event.Text)
			}
		}
		if !slices.Equal(inputs, slices.Repeat([]string{c.text}, c.want)) {
			t.Errorf("%q gives %q", c.lines, inputs)
		}
	}
}
