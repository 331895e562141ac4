package caller

import (
	"testing"

	"supercode/handlers/harness/all"
)

func TestOnlyAnOrphanThatWasStartedInASessionIsItsLeftover(t *testing.T) {
	const variable = "CLAUDE_CODE_SESSION_ID"
	for what, c := range map[string]struct {
		own      string
		top      []string
		detached bool
		left     bool
	}{
		"a job under nohup":            {"s1", []string{variable + "=s1"}, true, true},
		"a pane of a session's tmux":   {"s1", []string{variable + "=s1"}, false, false},
		"a script that sets it itself": {"s1", []string{"HOME=/"}, true, false},
		"a job of cron's":              {"", nil, true, false},
	} {
		got := LeftBy(all.Harnesses(), func(name string) string { return map[string]string{variable: c.own}[name] }, func() ([]string, bool) { return c.top, c.detached })
		if (got != nil) != c.left || c.left && (got.ID != c.own || got.Harness != "claude-code") {
			t.Errorf("%s is left by %+v", what, got)
		}
	}
}

func TestTheLeftoverOfAHarnessThatGivesNoIDIsNotTheOwners(t *testing.T) {
	for variable, want := range map[string]string{"OPENCODE_PID": "opencode", "GEMINI_CLI": "gemini"} {
		got := LeftBy(all.Harnesses(), func(name string) string { return map[string]string{variable: "1"}[name] }, func() ([]string, bool) { return []string{variable + "=1"}, true })
		if got == nil || got.Harness != want {
			t.Errorf("a job with %s is left by %+v", variable, got)
		}
	}
}
