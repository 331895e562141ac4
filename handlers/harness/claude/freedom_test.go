package claude

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/must"
)

func TestATerminalsFreedom(t *testing.T) {
	const accept, started = `{"crossSessionInbound":"accept"}`, "2027-01-04T12:00:00Z"
	prompt := func(hour int, mode string) string {
		return fmt.Sprintf(`{"type":"user","timestamp":"2027-01-04T%d:00:00Z","permissionMode":%q}`+"\n", hour, mode)
	}
	for _, c := range []struct {
		settings, command, transcript string
		promptless, switchable        bool
	}{
		{"", "claude", "", false, false},
		{accept, "claude", "", false, false},
		{`{"permissions":{"defaultMode":"bypassPermissions"}}`, "claude", "", true, false},
		{`{"permissions":{"allow":["Bash(git *)"]}}`, "claude", "", false, false},
		{`{"permissions":{"allow":["Bash(*)"]}}`, "claude", "", true, false},
		{`{"permissions":{"allow":["Bash"],"ask":["Bash"]}}`, "claude", "", false, false},
		{"", "claude --allowedTools Edit Read,Bash --model opus", "", true, false},
		{"", "claude --allowedTools=Bash(ls,Bash) --model Bash", "", false, false},
		{"", "claude --allow-dangerously-skip-permissions", prompt(13, bypassMode), true, false},
		{"", "claude --allow-dangerously-skip-permissions", prompt(11, bypassMode), false, false},
		{accept, "claude --allow-dangerously-skip-permissions", "", false, true},
		{accept, "claude --dangerously-skip-permissions", prompt(13, "plan"), false, true},
	} {
		home := t.TempDir()
		session := bus.Session{Home: home, Transcript: home + "/transcript", Process: bus.Process{PID: 7}}
		entry := fmt.Sprintf(`{"sessionId":"s","startedAt":%d}`, must.Get(time.Parse(time.RFC3339, started))(t).UnixMilli())
		must.Pass(t, os.Mkdir(Registry(home), 0o700))
		for path, text := range map[string]string{home + "/settings.json": c.settings, session.Transcript: c.transcript, Registry(home) + "/7.json": entry} {
			must.Pass(t, os.WriteFile(path, []byte(text), 0o600))
		}
		if got := (Harness{}).Permissions(session, strings.Fields(c.command)).Apply(session); got.Promptless != c.promptless || got.Switchable != c.switchable {
			t.Errorf("%+v: promptless is %t, and switchable %t", c, got.Promptless, got.Switchable)
		}
	}
}
