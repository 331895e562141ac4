package claude

import (
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/filewatch"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/world"
)

// identify waits until a caller with those variables is told that it is in s, as s is now.
func identify(t *testing.T, s *hosted.Session, env map[string]string) *bus.Session {
	t.Helper()
	want := s.Session()
	var got *bus.Session
	err := filewatch.Until(world.Context(t), Registry(want.Home), func() (bool, error) {
		got = Harness{}.Identify(proc.Description{Process: want.Process}, func(name string) string { return env[name] }, nil)
		return got != nil && got.ID == want.ID && got.Socket != "", nil
	})
	if err != nil {
		t.Fatalf("identified %+v, want %+v: %v", got, want, err)
	}
	return got
}

func TestIdentityFollowsClear(t *testing.T) {
	_, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	s.Turn(t, "hello")
	old := s.Session().ID
	spec.Env["CLAUDE_CODE_SESSION_ID"] = old
	identify(t, s, spec.Env)

	typed(t, s, "/clear")
	s.Turn(t, "hello again")
	got, want := identify(t, s, spec.Env), s.Session()
	if got.ID == old || got.Transcript != want.Transcript || got.Home != want.Home || got.Cwd != want.Cwd {
		t.Errorf("identified %+v, want %+v", got, want)
	}
}

func TestIdentifyWithoutATrueEntry(t *testing.T) {
	home := t.TempDir()
	put(t, Registry(home)+"/7.json", `{"pid":7,"procStart":"100","sessionId":"of-an-earlier-process"}`)
	host := proc.Description{Process: bus.Process{PID: 7, Start: 200}}
	for _, c := range []struct{ id, pid, want string }{
		{"own", "7", "own"},
		{"own", "", "own"},
		{"inherited", "3", ""},
		{"../escape", "7", ""},
		{"", "", ""},
	} {
		env := map[string]string{"CLAUDE_CONFIG_DIR": home, "CLAUDE_CODE_SESSION_ID": c.id, "CLAUDE_PID": c.pid}
		got := Harness{}.Identify(host, func(name string) string { return env[name] }, nil)
		if (got == nil) != (c.want == "") || got != nil && got.ID != c.want {
			t.Errorf("%+v gave %+v", c, got)
		}
	}
}

func TestRole(t *testing.T) {
	for process, want := range map[string]harness.Role{
		"claude claude -p":                                         harness.Host,
		"claude.exe claude":                                        harness.Host,
		"2.1.358 /home/u/.local/bin/claude":                        harness.Host,
		"2.1.358 other":                                            harness.Stranger,
		"node node /lib/@anthropic-ai/claude-code/cli.js":          harness.Host,
		"node node /lib/@anthropic-ai/claude-code/cli-wrapper.cjs": harness.Wrapper,
		"node node":           harness.Stranger,
		"bash bash -c claude": harness.Stranger,
	} {
		words := strings.Fields(process)
		if got := (Harness{}).Role(proc.Description{Name: words[0], Args: func() []string { return words[1:] }}); got != want {
			t.Errorf("%q gave %d", process, got)
		}
	}
}
