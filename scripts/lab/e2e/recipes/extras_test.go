//go:build extras

// These tests need zsh, fish and systemd-analyze, which the others do without.

package recipes

import (
	"os"
	"strings"
	"testing"

	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestOtherShellsComplete(t *testing.T) {
	for _, shell := range []struct{ program, option, load string }{
		{"zsh", "--no-rcs", "autoload -U compinit; compinit -u; source <(supercode completion zsh)"},
		{"fish", "--interactive", "supercode completion fish > ~/.config/fish/completions/supercode.fish"},
	} {
		t.Run(shell.program, func(t *testing.T) {
			w := world.ForTest(t)
			// Without this, fish starts to read every man page.
			must.Pass(t, os.MkdirAll(w.Env["XDG_DATA_HOME"]+"/fish/generated_completions", 0o700))
			w.Must(t, "agent", "create", "reviewer")
			w.Must(t, "agent", "create", "printer", "--harness", "codex")
			complete(t, w, shell.load, shell.program, shell.option)
		})
	}
}

func TestTheSystemdUnitIsSound(t *testing.T) {
	w := world.ForTest(t)
	unit := manual.Blocks(t, "docs/install.md", "ini")[0]
	must.Pass(t, os.WriteFile(w.Workspace+"/supercode.service", []byte(unit), 0o644))
	must.Pass(t, os.MkdirAll(w.Home+"/.local", 0o700))
	must.Pass(t, os.Symlink(must.Have(world.Binaries()), w.Home+"/.local/bin"))
	// A setting that it does not know is only remarked on.
	verify := w.Command(world.Context(t), "systemd-analyze", "--user", "verify", "./supercode.service")
	if result := w.Background(verify).Wait(); result.Code != 0 || strings.Contains(result.Stderr, "supercode.service") {
		t.Error(result)
	}
}
