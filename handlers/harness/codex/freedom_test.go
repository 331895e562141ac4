package codex

import (
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
)

func TestATerminalsFreedomIsThatOfItsSettingsAndItsCommandLine(t *testing.T) {
	for _, c := range []struct {
		config, command string
		want            bus.Freedom
	}{
		{"", "codex", bus.Asks},
		{"", "codex resume --last --cd /src --yolo", bus.Free},
		{"\ufeffapproval_policy = 'never'", "codex", bus.Sandboxed},
		{`approval_policy = "never"`, "codex -a on-request", bus.Asks},
		{"sandbox_mode = 'danger-full-access'\n[approval_policy.granular]\nrules = true", "codex", bus.Free},
		{`sandbox_mode = "danger-full-access"`, "codex --sandbox read-only", bus.Asks},
	} {
		session := bus.Session{Home: t.TempDir()}
		must.Pass(t, os.WriteFile(session.Home+"/config.toml", []byte(c.config), 0o600))
		args := Harness{}.AsArgs(session, strings.Fields(c.command))
		if got := (Harness{}).Info().WithFreedom(bus.Agent{Args: args}).Freedom(); got != c.want {
			t.Errorf("with %q, `%s` %s", c.config, c.command, got)
		}
	}
}
