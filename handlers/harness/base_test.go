package harness_test

import (
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/scripts/lab/must"
)

func TestEachAgentHasItsOwnTerminalMultiplexers(t *testing.T) {
	base := harness.Base{Home: home.Dir(t.TempDir())}
	for _, id := range []string{"one", "two"} {
		env := must.Get(base.Spec(bus.Agent{ID: id}, bus.Session{}))(t).Env
		for _, name := range []string{"TMUX_TMPDIR", "SCREENDIR", "ZELLIJ_SOCKET_DIR"} {
			if env[name] != harness.Scratch(base.Home, id) {
				t.Errorf("%s of %s is %q", name, id, env[name])
			}
		}
	}
}
