package codex

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestASessionKnowsItselfAndHasItsTools(t *testing.T) {
	self := must.Have(os.Executable())
	l := newLab(t)
	l.spec.MCP, l.spec.MCPEnv = []string{self, "mcp"}, map[string]string{"SUFFIX": " by MCP"}
	config := l.config()
	session := l.start(t).Conn.Session()
	identity := "I am " + session.ID + " of " + l.world.Env[homeVariable]

	l.prompt(t, model.Reply{MCP: model.Call{Name: "whoami"}})
	l.wantTold(t, identity+" by MCP")
	l.prompt(t, model.Reply{Shell: self + " whoami"})
	l.wantTold(t, identity)

	// A subagent speaks for the session, but its turn is not the session's.
	l.Seen = nil
	hold := make(chan struct{})
	l.world.Model.Script(func(r model.Request) model.Reply {
		switch {
		case model.Told("cue-delegate")(r):
			return model.Reply{Calls: []model.Call{{Namespace: "multi_agent_v1", Name: "spawn_agent", Input: `{"message":"cue-subagent"}`}}}
		case r.Has("cue-delegate"):
			return model.Reply{Hold: hold}
		case r.AfterTool():
			return model.Reply{Hold: t.Context().Done()}
		}
		return model.Reply{Text: "the subagent's words", Shell: self + " whoami", MCP: model.Call{Name: "whoami"}}
	})
	l.Begin(t, "cue-delegate")
	told := must.Have(l.world.Model.Wait(world.Context(t), func(r model.Request) bool { return r.Has("cue-subagent") && !r.Has("cue-delegate") && r.AfterTool() }))
	close(hold)
	if turn := l.End(t, bus.TurnCompleted); turn.Text != "ok" || l.Text(bus.TextDelta) != "ok" || len(l.Of(bus.InputTaken)) != 1 {
		t.Errorf("the subagent's output was taken for the session's\n%s", l.Session)
	}
	if told.Count(identity) != 2 || !l.Background(world.Context(t)) {
		t.Errorf("the subagent was told %q, and counts as background: %t", told.Fresh().Text(), l.Background(world.Context(t)))
	}
	if l.config() != config || session.Promptless {
		t.Errorf("promptless: %t; the configuration is now\n%s", session.Promptless, l.config())
	}
}

func TestASessionThatCodexDoesNotHaveStartsAfresh(t *testing.T) {
	l := newLab(t).start(t)
	for name, lose := range map[string]func(transcript string) error{
		"it had no turn":          nil,
		"its transcript is gone":  os.Remove,
		"its transcript is empty": func(transcript string) error { return os.Truncate(transcript, 0) },
	} {
		if lose != nil {
			l.Turn(t, "hello")
		}
		l.spec.Session = l.Conn.Session()
		l.Stop(t)
		if lose != nil {
			must.Have(0, lose(l.spec.Session.Transcript))
		}
		if l.start(t).Conn.Session().ID == l.spec.Session.ID || l.Recalled(t, 0) != "" {
			t.Errorf("%s, but the session is the old one", name)
		}
	}
}

func TestUnattendedKeepsTheSandboxAndTrustsNothing(t *testing.T) {
	l := newLab(t, "--add-dir", "../extra")
	config, extra := l.config(), filepath.Join(l.world.Dir, "extra")
	l.spec.Agent.Cwd, l.spec.Agent.Unattended, l.spec.Agent.Model = filepath.Join(l.world.Dir, "untrusted"), true, "other-model"
	must.Have(0, errors.Join(os.Mkdir(l.spec.Agent.Cwd, 0o700), os.Mkdir(extra, 0o700)))
	l.spec.Agent.Args = append(l.spec.Agent.Args, "-c", "sandbox_workspace_write={exclude_slash_tmp=true,exclude_tmpdir_env_var=true}")
	for _, name := range []string{"new", "resumed"} {
		l.start(t).prompt(t, model.Reply{Shell: fmt.Sprintf("touch %s ../extra/%[1]s ../%[1]s", name), Guarded: "touch ../" + name})
		l.End(t, bus.TurnCompleted)
		if made := must.Have(filepath.Glob(l.world.Dir + "/*/" + name)); len(made) != 2 || len(must.Have(filepath.Glob(l.world.Dir+"/"+name))) != 0 {
			t.Errorf("a %s session made %q\n%s", name, made, l.Session)
		}
		l.spec.Session = l.Conn.Session()
		if !l.spec.Session.Promptless || l.lastRequest().Model != "other-model" || l.config() != config {
			t.Errorf("a %s session is %+v, and the configuration\n%s", name, l.spec.Session, l.config())
		}
		l.Stop(t)
	}
}

func TestYoloTakesEffect(t *testing.T) {
	l := newLab(t, "--yolo", "-mother-model").start(t)
	l.prompt(t, model.Reply{Shell: "echo sandbox:$CODEX_SANDBOX_NETWORK_DISABLED:"})
	l.wantTold(t, "sandbox::")
	if got := l.Conn.Session(); !got.Promptless || got.Model != "other-model" {
		t.Errorf("the session is %+v", got)
	}
}

func TestStartNamesTheCause(t *testing.T) {
	l := newLab(t)
	for want, change := range map[string]func(*harness.Spec){
		"--env OPENAI_API_KEY": func(s *harness.Spec) { delete(s.Env, "OPENAI_API_KEY") },
		"run `codex login`": func(s *harness.Spec) {
			delete(s.Env, "OPENAI_API_KEY")
			s.Agent.Args = []string{"-c", "model_provider=own", "-c", fmt.Sprintf(`model_providers.own={name="own",base_url=%q,requires_openai_auth=true}`, l.world.Model.URL)}
		},
		"--worktree":      func(s *harness.Spec) { s.Agent.Args = []string{"--worktree"} },
		"no_such_feature": func(s *harness.Spec) { s.Agent.Args = []string{"--enable", "no_such_feature"} },
		"sandy":           func(s *harness.Spec) { s.Agent.Args = []string{"-s", "sandy"} },
		"supercode":       func(s *harness.Spec) { s.MCP = []string{"false"} },
	} {
		spec := l.spec
		spec.Env = maps.Clone(spec.Env)
		change(&spec)
		conn, err := Harness{}.Start(world.Context(t), spec)
		if err == nil {
			conn.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the error is %q, want %q", err, want)
		}
	}
}

func TestAnUnreachableModelFailsTheTurn(t *testing.T) {
	// The near end of a connection holds a port on which nobody listens.
	l := newLab(t)
	closed := must.Have(net.Dial("tcp", strings.TrimPrefix(l.world.Model.URL, "http://")))
	defer closed.Close()
	l.spec.Agent.Args = []string{"-c", fmt.Sprintf(`model_providers.mock.base_url="http://%s/v1"`, closed.LocalAddr())}
	l.start(t).Begin(t, "hello")
	if turn := l.End(t, bus.TurnFailed); !strings.Contains(turn.Error, "Connection failed") {
		t.Errorf("the error is %q", turn.Error)
	}
}

func TestSummarizeHasNoToolsAndStoresNothing(t *testing.T) {
	l := newLab(t, "--yolo", "-c", fmt.Sprintf(`mcp_servers.other={command=%q,args=["mcp"],required=true}`, must.Have(os.Executable())))
	l.world.Model.Script(func(model.Request) model.Reply { return model.Reply{Text: "in short"} })
	text, err := Harness{}.Summarize(world.Context(t), l.spec, "a long story")
	if text != "in short" || err != nil {
		t.Fatalf("got %q, %v", text, err)
	}
	stored := must.Have(filepath.Glob(l.world.Env[homeVariable] + "/sessions/*/*/*/*"))
	if request := l.lastRequest(); !request.Has("a long story") || len(request.Tools) > 0 || len(stored) > 0 {
		t.Errorf("the model had the tools %q, and Codex stored %q", request.Tools, stored)
	}
}
