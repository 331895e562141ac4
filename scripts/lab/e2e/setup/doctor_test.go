package setup

import (
	"maps"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// diagnose runs doctor, and gives what it found wrong.
func (r room) diagnose() (text, warnings string) {
	r.Helper()
	result := r.World.Run("doctor", "--json")
	status := result.Code
	result.Code = 0
	findings, err := world.Decode[[]bus.Finding](result)
	must.Pass(r.T, err)
	for _, f := range findings {
		switch line := f.Check + ": " + f.Detail + " -> " + f.Remedy + "\n"; {
		case !f.OK && f.Remedy == "":
			r.Errorf("a fault has no remedy: %+v", f)
		case !f.OK:
			text += line
		case f.Remedy != "":
			warnings += line
		}
	}
	if status != 0 && text == "" || status != 5 && text != "" {
		r.Errorf("it exited %d with these faults:\n%s", status, text)
	}
	return text, warnings
}

func (r room) faults() string {
	r.Helper()
	faults, _ := r.diagnose()
	return faults
}

func TestDoctor(t *testing.T) {
	r := newRoom(t, "claude-code", "codex", "pi", "opencode", "gemini")
	r.must("setup")
	if faults, warnings := r.diagnose(); faults+warnings != "" {
		t.Fatalf("a sound machine has faults or warnings:\n%s%s", faults, warnings)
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
		"homeless cannot start: its directory", "uninstalled cannot start", "codex-work is out of reach",
		"bypass mode", `"crossSessionInbound": "accept"`, "before 2.1.288, mail cannot enter",
		"exit status 1: broken", `lacks permissions.allow += "mcp__supercode" -> supercode setup`)

	must.Pass(r.T, r.StopDaemon())
	r.write(r.State.Path("config.toml"), "hop_limt = 3\n")
	r.shows(r.faults(), "daemon: the daemon did not start", "config: ", "hop_limt")
}

func TestDoctorOnlyWarnsOfALogoutOrAnOlderRelease(t *testing.T) {
	r := newRoom(t, "claude-code", "codex", "pi")
	bin := r.Dir + "/bin"
	must.Pass(t, os.Mkdir(bin, 0o700))
	for program, version := range map[string]string{"opencode": "1.0.0", "gemini": "99.0.0"} {
		own := r.Command(t.Context(), program).Path
		r.write(bin+"/"+program, "#!/bin/sh\n[ \"$1\" = --version ] && { echo "+version+"; exit; }\nexec "+own+" \"$@\"\n")
	}
	r.Env["PATH"] = bin + ":" + r.Env["PATH"]
	maps.DeleteFunc(r.Env, func(name, _ string) bool { return strings.HasSuffix(name, "_API_KEY") })
	r.write(r.Home+"/.codex/config.toml", strings.Replace(r.read(r.Home+"/.codex/config.toml"), `model_provider = "mock"`, "", 1))
	must.Pass(t, os.Remove(r.Home+"/.pi/agent/models.json"))
	r.must("setup")
	faults, warnings := r.diagnose()
	if faults != "" || strings.Contains(warnings, "gemini, older") {
		t.Errorf("doctor found:\n%s%s", faults, warnings)
	}
	r.shows(warnings, "claude-code login: it is logged out", "codex login: it is logged out", "pi login: it is logged out", "opencode, older than the tested", "newer than the tested")
}
