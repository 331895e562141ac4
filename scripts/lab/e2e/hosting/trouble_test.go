package hosting

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/handlers/delivery"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// TestAnAgentThatCannotStart checks that the sender hears why, that retries end, and that the mail stays.
func TestAnAgentThatCannotStart(t *testing.T) {
	t.Parallel()
	s := newStage(t, "claude-code", "codex")
	notices := s.Dir + "/notices"
	broken, moved := s.Dir+"/broken", s.Workspace+"/moved"
	for _, err := range []error{
		syscall.Mkfifo(notices, 0o600), os.Mkdir(broken, 0o700), os.Mkdir(moved, 0o700), os.Mkdir(s.Dir+"/empty", 0o700),
		os.WriteFile(broken+"/codex", []byte("#!/bin/sh\nprintf 'out of \\033[1;31mcheese\\033[0m' >&2\nexit 7\n"), 0o700),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	// Holding the pipe open for writing too keeps it from ending between two runs of the command.
	pipe, err := os.OpenFile(notices, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	must.Pass(t, s.Configure("notify_command = 'cat > "+notices+"'\n"))

	causes := map[string]string{"missing": "PATH", "crashing": "out of cheese", "homeless": "has gone", "claude-out": "log", "codex-out": "log"}
	s.Must(t, "agent", "create", "missing", "--harness", "codex", "--env", "PATH=/usr/bin/none")
	s.Must(t, "agent", "create", "crashing", "--harness", "codex", "--env", "PATH="+broken)
	s.Must(t, "agent", "create", "homeless", "--harness", "claude-code", "--cwd", moved)
	s.Must(t, "agent", "create", "claude-out", "--harness", "claude-code", "--env", "ANTHROPIC_API_KEY=")
	s.Must(t, "agent", "create", "codex-out", "--harness", "codex", "--env", "OPENAI_API_KEY=", "--env", "CODEX_HOME="+s.Dir+"/empty",
		"--", "-c", "features.plugins=false", "-c", "features.apps=false", "-c", "analytics.enabled=false")
	if err := os.Remove(moved); err != nil {
		t.Fatal(err)
	}
	ids, body := map[string]string{}, model.Token()
	for name, cause := range causes {
		result := s.Run("message", "send", name, body, "--json")
		sent, _ := world.Decode[bus.Progress](result)
		if ids[name] = sent.ID; result.Code != 4 || sent.State != bus.Stored || !strings.Contains(sent.Reason, cause) {
			t.Errorf("mail for %s gave %v", name, result)
		}
	}

	deadline, _ := world.Context(t).Deadline()
	_ = pipe.SetReadDeadline(deadline)
	for notified := json.NewDecoder(pipe); len(causes) > 0; {
		var problem bus.Problem
		if err := notified.Decode(&problem); err != nil {
			t.Fatalf("the owner did not hear of %v: %v", causes, err)
		}
		cause, news := causes[problem.Agent]
		if !news || !strings.Contains(problem.Reason, cause) || !strings.Contains(problem.Reason, fmt.Sprintf("after %d attempts", delivery.MaxFaults)) {
			t.Errorf("the owner heard %+v", problem)
		}
		delete(causes, problem.Agent)
	}

	s.NeverTold(t, body)
	if err := os.Mkdir(moved, 0o700); err != nil {
		t.Fatal(err)
	}
	s.Must(t, "message", "release", ids["homeless"])
	inOrderOnce(t, s.Shown(t, body).Items, body)
}

func TestAnAgentsOwnEnvironmentAndLifetime(t *testing.T) {
	t.Parallel()
	s := newStage(t, "claude-code")
	must.Pass(t, s.Configure("idle_timeout = '300ms'\n"))
	s.Env["ANTHROPIC_OF_THE_STARTER"] = "leaked"
	s.Must(t, "who")
	delete(s.Env, "ANTHROPIC_OF_THE_STARTER")
	s.Env["UNRELATED"] = "leaked"
	s.Must(t, "agent", "create", agent, "--harness", "claude-code", "--env", "GIVEN=kept")

	done := model.Token()
	s.send(t, agent, s.Model.Cue(model.Reply{Shell: "env; echo " + done}))
	if env := s.Shown(t, done).Fresh().Text(); !strings.Contains(env, "GIVEN=kept") || strings.Contains(env, "leaked") {
		t.Errorf("its environment is:\n%s", env)
	}
	idle := s.Becomes(t, agent, bus.SessionStopped)
	resumed, fresh := model.Token(), model.Token()
	s.send(t, agent, resumed)
	if !s.Shown(t, resumed).Has(done) || !strings.Contains(idle.Reason, "idle") {
		t.Errorf("it was not resumed after it stopped as %+v", idle)
	}

	s.Becomes(t, agent, bus.SessionStopped)
	s.Must(t, "agent", "reset", agent)
	s.send(t, agent, fresh)
	if s.Shown(t, fresh).Has(resumed) {
		t.Error("a reset kept the conversation")
	}
}

func TestATurnIsResumedOnlyOnce(t *testing.T) {
	t.Parallel()
	s := newStage(t, "codex")
	s.Must(t, "agent", "create", agent, "--harness", "codex")
	never := make(chan struct{})
	s.Model.Script(func(model.Request) model.Reply { return model.Reply{Hold: never} })
	question := model.Token()
	id := s.Ask(t, agent, question)
	s.Shown(t, question)
	s.Must(t, "daemon", "stop", "--force")
	s.Must(t, "daemon", "start")
	s.Shown(t, "cut short")
	s.Must(t, "daemon", "stop", "--force")
	if got := s.Run("message", "wait", id); got.Code != 5 || !strings.Contains(got.Stderr, "second time") {
		t.Errorf("the asker got %v", got)
	}
}
