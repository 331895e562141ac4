package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhetherAnInjectionMissedItsTurn(t *testing.T) {
	lines := map[string]string{
		"mail":     `{"type":"response_item","payload":{"type":"message","id":"` + injectedPrefix + `1","role":"user","content":[{"type":"input_text","text":"mail"}]}}`,
		"speech":   `{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"AgentMessage","content":[{"type":"Text","text":"ok"}]}}}`,
		"begin":    `{"type":"event_msg","payload":{"type":"task_started"}}`,
		"complete": `{"type":"event_msg","payload":{"type":"task_complete"}}`,
		"abort":    `{"type":"event_msg","payload":{"type":"turn_aborted"}}`,
	}
	for _, c := range []struct {
		transcript string
		idle, want bool
	}{
		{"", false, false},
		{"mail", false, false},
		{"mail", true, true},
		{"speech complete mail", false, true},
		{"speech mail complete", false, true},
		{"mail speech complete", true, false},
		{"complete mail begin", true, false},
		{"complete begin mail", false, false},
		{"mail abort", true, false},
	} {
		var text strings.Builder
		for name := range strings.FieldsSeq(c.transcript) {
			text.WriteString(lines[name] + "\n")
		}
		path := filepath.Join(t.TempDir(), "rollout.jsonl")
		if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := missed(path, 0, "mail", c.idle); got != c.want {
			t.Errorf("%+v: missed is %t", c, got)
		}
	}
}
