package setup

import (
	"os"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// faults runs doctor, and gives what it found wrong.
func (r room) faults() (text string) {
	r.Helper()
	result := r.World.Run("doctor", "--json")
	status := result.Code
	result.Code = 0
	findings, err := world.Decode[[]bus.Finding](result)
	must.Pass(r.T, err)
	for _, f := range findings {
		if !f.OK {
			text += f.Check + ": " + f.Detail + " -> " + f.Remedy + "\n"
		}
		if f.OK != (f.Remedy == "") {
			r.Errorf("a fault, and only a fault, has a remedy: %+v", f)
		}
	}
	if status != 0 && text == "" || status != 5 && text != "" {
		r.Errorf("it exited %d with these faults:\n%s", status, text)
	}
	return text
}

func TestDoctor(t *testing.T) {
	r := newRoom(t, "claude-code", "codex", "pi", "opencode", "gemini")
	r.must("setup")
	if faults := r.faults(); faults != "" {
		t.Fatalf("a sound machine has faults:\n%s", faults)
	}

	bin, gone := r.Dir+"/bin", r.Dir+"/gone"
	must.Pass(r.T, os.Mkdir(bin, 0o700))
	must.Pass(r.T, os.Mkdir(gone, 0o700))
	r.write(bin+"/acp-agent", "#!/bin/sh\n")
	r.must("agent", "create", "homeless", "--harness", "codex", "--cwd", gone)
	r.must("agent", "create", "uninstalled", "--harness", "acp", "--", bin+"/acp-agent")
	must.Pass(r.T, os.Remove(gone))
	must.Pass(r.T, os.Remove(bin+"/acp-agent"))
	terminal.CodexForTest(t, r.World, terminal.Options{}, "--no-daemon").MustSubmit(t, "mail-alone")
	r.mailed("mailed-alone")
	r.write(r.Home+"/.claude/settings.json", `{"permissions": {"defaultMode": "bypassPermissions"}}`)
	r.write(bin+"/claude", "#!/bin/sh\necho '2.1.99 (Claude Code)'\n")
	for _, name := range []string{"pi", "opencode", "gemini"} {
		r.write(bin+"/"+name, "#!/bin/sh\necho broken >&2; exit 1\n")
	}
	r.Env["PATH"] = bin + ":" + r.Env["PATH"]
	r.shows(r.faults(),
		"homeless cannot start: its directory", "uninstalled cannot start", "codex-work is on no shared app-server",
		"bypass mode", `"crossSessionInbound": "accept"`, "is 2.1.99, but the relay door is known to work from 2.1.248",
		"exit status 1: broken", `lacks permissions.allow += "mcp__supercode" -> supercode setup`)

	must.Pass(r.T, r.StopDaemon())
	r.write(r.State.Path("config.toml"), "hop_limt = 3\n")
	r.shows(r.faults(), "daemon: the daemon did not start", "config: ", "hop_limt")
}
