package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
	"supercode/scripts/lab/must"
)

func TestMailIsFoundOnceWhereverAKillCutItsRecord(t *testing.T) {
	const (
		raw   = `{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":%s}]}}`
		said  = `{"type":"response_item","payload":{"type":"message","role":"assistant","name":"user","content":[{"type":"output_text","text":%s}]}}`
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
		{"<environment_context>", []string{raw}, 0},
		{"a person's words", []string{raw, event}, 1},
	} {
		var inputs []string
		h := history{each: func(e harness.Event) { o := e.Output; inputs = append(inputs, o.Text) }}
		for _, line := range c.lines {
			h.read(fmt.Appendf(nil, line, must.Have(json.Marshal(c.text))), 0)
		}
		if !slices.Equal(inputs, slices.Repeat([]string{c.text}, c.want)) {
			t.Errorf("%q gives %q", c.lines, inputs)
		}
	}
}
