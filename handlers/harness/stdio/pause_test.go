package stdio

import (
	"testing"

	"supercode/bus"
)

func TestPauseOf(t *testing.T) {
	for _, row := range []struct {
		status int
		text   string
		want   bus.PauseKind
	}{
		{0, `429 {"type":"rate_limit_error"}`, bus.UsageLimit},
		{429, "slow down", bus.UsageLimit},
		{0, "Throttling error: Too many tokens, please wait", bus.UsageLimit},
		{0, "400 Your credit balance is too low", bus.UsageLimit},
		{0, "400 prompt is too long: 250000 tokens > 200000 maximum", bus.ContextFull},
		{0, `{"error":{"code":401,"message":"bad"}}`, bus.LoggedOut},
		{0, "No API key found for mock.", bus.LoggedOut},
		{0, "OpenAI API error (502): bad gateway", bus.Unreachable},
		{0, "Connection error.", bus.Unreachable},
		{400, "messages.503 is malformed", ""},
		{0, "400 max_tokens must be at most 500", ""},
		{404, "no such model", ""},
	} {
		var got bus.PauseKind
		if pause := PauseOf(row.status, row.text, "log in"); pause != nil {
			got = pause.Kind
		}
		if got != row.want {
			t.Errorf("%d %q is %q; want %q", row.status, row.text, got, row.want)
		}
	}
}
