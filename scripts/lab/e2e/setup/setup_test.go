package setup

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"supercode/bus/sys/dotfile"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

func (r room) dotfiles() map[string]string {
	files := map[string]string{}
	for _, name := range []string{".claude/.claude.json", ".claude/settings.json", ".codex/config.toml", ".config/opencode/opencode.json", ".gemini/settings.json"} {
		files[name] = r.read(filepath.Join(r.Home, name))
	}
	return files
}

func (r room) unchanged(before map[string]string) {
	r.Helper()
	if diff := cmp.Diff(before, r.dotfiles()); diff != "" {
		r.Errorf("the files changed:\n%s", diff)
	}
}

func TestSetupRepeatsRepairsAndUndoes(t *testing.T) {
	r := newRoom(t, "claude-code", "codex", "pi", "opencode", "gemini")
	original := r.dotfiles()
	r.shows(r.must("setup", "--dry-run"), "codex: would be connected", `+ permissions.allow += "mcp__supercode"`, "pi: would be connected")
	r.unchanged(original)

	// A session that was killed has left its lock, which has a second to go.
	lock, touched := r.Home+"/.claude/.claude.json.lock", time.Now().Add(time.Second-dotfile.LockLife)
	must.Pass(r.T, os.Mkdir(lock, 0o700))
	must.Pass(r.T, os.Chtimes(lock, touched, touched))
	r.must("setup")
	connected := r.dotfiles()
	if again := r.must("setup"); strings.Count(again, "connected already") != 5 {
		t.Errorf("the second run said:\n%s", again)
	}
	r.unchanged(connected)

	// As a package manager installs it: a link in PATH to a release's own directory.
	bin, err := world.Binaries()
	must.Pass(r.T, err)
	must.Pass(r.T, os.Mkdir(r.Dir+"/bin", 0o700))
	must.Pass(r.T, os.Symlink(bin+"/supercode", r.Dir+"/bin/supercode"))
	r.Env["PATH"] = r.Dir + "/bin:" + r.Env["PATH"]
	r.shows(r.must("setup"), `mcp_servers.supercode.command = "`+r.Dir+`/bin/supercode"  (was "`+bin)
	r.must("setup", "--undo")
	r.unchanged(original)

	// The record of what was changed goes with its home.
	r.must("setup")
	must.Pass(r.T, os.Remove(r.State.Path("setup.json")))
	r.must("setup", "--undo")
	r.unchanged(original)

	r.write(r.Home+"/.claude/settings.json", `{"permissions": `)
	r.shows(r.exits(5, "setup"), "claude-code: refused: "+r.Home+"/.claude/settings.json", "codex: connected")
	if now := r.dotfiles(); now[".claude/settings.json"] != `{"permissions": ` || now[".claude/.claude.json"] != original[".claude/.claude.json"] {
		t.Errorf("a refused harness's files were changed: %v", now)
	}
}

func TestTerminalsSendWithNoPromptAfterSetup(t *testing.T) {
	r := newRoom(t, "claude-code", "codex")
	config := r.Home + "/.codex/config.toml"
	r.write(config, "mcp_servers = { other = { command = 'true', enabled = false } }\n"+r.read(config))
	r.must("setup")
	terminal.CodexServerForTest(t, r.World)
	for name, start := range map[string]func(world.T, *world.World, terminal.Options, ...string) *terminal.Terminal{
		"claude": terminal.ClaudeForTest, "codex": terminal.CodexForTest,
	} {
		start(t, r.World, terminal.Options{}).MustSubmit(t, "mail-"+name)
		r.shows(r.mailed("mailed-"+name), name)

		r.must("agent", "create", "hosted-"+name, "--harness", name)
		r.must("message", "send", "hosted-"+name, "mail-hosted"+name)
		r.shows(r.mailed("mailed-hosted"+name), "hosted-"+name)
		r.toolsOnce(r.Shown(r.T, "mail-hosted"+name))
	}
	out := r.must("setup", "--undo")
	r.shows(out, "need a restart: claude-code-work (pid", "need a restart: codex-work (pid")
	if strings.Contains(out, "hosted-") {
		t.Errorf("a hosted agent needs no restart:\n%s", out)
	}
}

func TestOpenCodeAndGeminiSendWithNoPromptAfterSetup(t *testing.T) {
	r := newRoom(t, "opencode", "gemini")
	config := r.Home + "/.config/opencode/opencode.json"
	r.write(config, regexp.MustCompile(`"permission": .*`).ReplaceAllString(r.read(config), `"permission": "ask",`))
	r.must("setup")
	// With nobody to ask, each refuses a tool that would need it.
	for name, args := range map[string][]string{"opencode": {"run", "mail-opencode"}, "gemini": {"-p", "mail-gemini"}} {
		must.Pass(r.T, r.Background(r.Command(world.Context(t), name, args...)).Wait().Err())
		r.shows(r.mailed("mailed-"+name), name)
	}
}
