package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
)

func writeBelow(t *testing.T, path, text string) {
	must.Pass(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Pass(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestATerminalsFreedomIsThatOfItsSettingsAndItsCommandLine(t *testing.T) {
	const user, profile, project = "home/config.toml", "home/fast.config.toml", "repo/.codex/config.toml"
	for _, c := range []struct {
		file, config, command string
		want                  bus.Freedom
	}{
		{user, "", "codex", bus.Asks},
		{user, "", "codex resume --last --cd /src --yolo", bus.Free},
		{user, "\ufeffapproval_policy = 'never'", "codex", bus.Sandboxed},
		{user, `approval_policy = "never"`, "codex -a on-request", bus.Asks},
		{user, "sandbox_mode = 'danger-full-access'\n[approval_policy.granular]\nrules = true", "codex", bus.Free},
		{user, `sandbox_mode = "danger-full-access"`, "codex --sandbox read-only", bus.Asks},
		{profile, `sandbox_mode = "danger-full-access"`, "codex -p fast", bus.Free},
		{profile, `sandbox_mode = "danger-full-access"`, "codex", bus.Asks},
		{project, `approval_policy = "never"`, "codex", bus.Sandboxed},
		{".codex/config.toml", `approval_policy = "never"`, "codex", bus.Asks},
	} {
		dir := t.TempDir()
		writeBelow(t, dir+"/repo/.git", "")
		writeBelow(t, filepath.Join(dir, c.file), c.config)
		session := bus.Session{Home: dir + "/home", Cwd: dir + "/repo/below"}
		if got := (Harness{}).Permissions(session, strings.Fields(c.command)).Apply(session).Freedom(); got != c.want {
			t.Errorf("with %q in %s, `%s` %s", c.config, c.file, c.command, got)
		}
	}
}

func TestATerminalsFreedomFollowsItsRollout(t *testing.T) {
	session := bus.Session{Home: t.TempDir(), ID: "01a2e171-085c-7a63-a2ba-4278187f5012"}
	path := session.Home + "/sessions/2027/01/04/rollout-2027-01-04T16-03-31-" + session.ID + ".jsonl"
	args := []string{"codex", "--yolo"}
	followed, text := Harness{}.Permissions(session, args), ""
	for _, step := range []struct {
		line string
		want bus.Freedom
	}{
		{`{"type":"session_meta","payload":{}}`, bus.Free},
		{`{"type":"turn_context","payload":{"approval_policy":"on-request","sandbox_policy":{"type":"workspace-write"}}}`, bus.Asks},
		{`{"type":"response_item","payload":{"type":"function_call","arguments":{"approval_policy":"never"}}}`, bus.Asks},
		{`{"type":"event_msg","payload":{"type":"thread_settings_applied","thread_settings":{"approval_policy":"never","permission_profile":{"type":"managed"}}}}`, bus.Sandboxed},
		{`{"type":"event_msg","payload":{"type":"thread_settings_applied","thread_settings":{"approval_policy":"on-request","permission_profile":{"type":"disabled"}}}}`, bus.Free},
		{`{"type":"turn_context","payload":{"approval_policy":{"granular":{}},"approvals_reviewer":"user"}}`, bus.Asks},
	} {
		text += step.line + "\n"
		writeBelow(t, path, text)
		if live, afresh := followed.Apply(session).Freedom(), (Harness{}).Permissions(session, args).Apply(session).Freedom(); live != step.want || afresh != step.want {
			t.Errorf("after %s it %s, and to a new daemon it %s", step.line, live, afresh)
		}
	}
}
