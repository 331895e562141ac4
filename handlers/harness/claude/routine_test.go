package claude

import (
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
)

func bash(command string) model.Reply {
	return model.Reply{Calls: []model.Call{model.Tool("Bash", map[string]string{"command": command})}}
}

func TestUnattendedAnswersOnlyRoutinePrompts(t *testing.T) {
	t.Parallel()
	w, spec := setup(t)
	put(t, settingsFile(w), `{"permissions": {"defaultMode": "default", "ask": ["Bash(touch deployed *)", "Edit(guarded.txt)"]},
		"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command",
			"command": "grep -q hooked && echo '{\"hookSpecificOutput\":{\"hookEventName\":\"PreToolUse\",\"permissionDecision\":\"ask\"}}'; true"}]}]}}`)
	spec.Agent.Unattended = true
	s := hosted.Start(t, Harness{}, spec)
	for made, routine := range map[string]model.Reply{
		"a": bash("touch a"), "b": bash("mkdir c && touch b deployed.log"), "d": bash("echo $(date) > d"), "../e": writeCall(w.Dir+"/e", "text"),
	} {
		if s.Turn(t, w.Model.Cue(routine)); !exists(w.Workspace + "/" + made) {
			t.Errorf("%s was not made", made)
		}
	}
	waits := func(reply model.Reply) {
		t.Helper()
		s.Begin(t, w.Model.Cue(reply))
		s.Answer(t, s.Await(t, bus.RequestRaised).Request, bus.Deny, "")
		s.End(t, bus.TurnCompleted)
	}
	for _, command := range []string{
		"touch deployed", "mkdir f && touch deployed", "mkdir f | timeout 5 touch  'deployed' now", "touch deployed; mkdir $(echo f)",
		"touch hooked", "mkdir f; rm -rf " + w.Home, "echo {} > .claude/settings.json",
	} {
		waits(bash(command))
	}
	waits(calling("Bash", `{"command":"touch f","dangerouslyDisableSandbox":true}`))
	waits(writeCall(w.Workspace+"/guarded.txt", "text"))
	waits(writeCall(w.Workspace+"/.claude/settings.local.json", "{}"))
	s.Turn(t, w.Model.Cue(calling("EnterPlanMode", "{}")))
	waits(writeCall(w.Workspace+"/f", "text"))
	waits(calling("ExitPlanMode", "{}"))
}

func TestAsksAbout(t *testing.T) {
	for c, want := range map[[2]string]bool{
		{"Bash(git push:*)", "make && git push"}:            true,
		{"Bash(git push *)", "a|git \\\n push origin;b"}:    true,
		{"Bash(git * main)", "make; git push origin main"}:  true,
		{"Bash(rm *)", "cd x && /bin/rm y"}:                 true,
		{"Bash", "a; b"}:                                    true,
		{"Bash(*)", "a; b"}:                                 true,
		{"Bash(rm *)", "terraform plan && docker run --rm"}: false,
		{"Bash(git push *)", "git status && echo push"}:     false,
		{"Edit(make)", "make; make"}:                        false,
	} {
		if got := asksAbout([]string{c[0]}, c[1]); got != want {
			t.Errorf("%q gave %t", c, got)
		}
	}
}

func TestTerminalMode(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		settings, screen string
		agent            bus.Agent
		want             string
	}{
		{"{}", "auto mode on", bus.Agent{TerminalMode: true}, "auto"},
		{`{"permissions": {"defaultMode": "default"}}`, "manual mode on", bus.Agent{TerminalMode: true}, "default"},
		{`{"disableAutoMode": "disable"}`, "manual mode on", bus.Agent{TerminalMode: true}, "default"},
		{"{}", "", bus.Agent{TerminalMode: true, Args: []string{modeOption, "manual"}}, "default"},
		{"{}", "", bus.Agent{TerminalMode: true, Unattended: true}, "default"},
		{"{}", "", bus.Agent{}, "default"},
	} {
		w, spec := setup(t)
		put(t, settingsFile(w), c.settings)
		put(t, w.Workspace+"/.claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "cat > hook-input"}]}]}}`)
		spec.Agent = c.agent
		spec.Agent.Cwd = w.Workspace
		hosted.Start(t, Harness{}, spec).Turn(t, "hello")
		if got := string(readSettings(w.Workspace + "/hook-input")); !strings.Contains(got, `"permission_mode":"`+c.want+`"`) {
			t.Errorf("with %s, %+v ran with %s", c.settings, c.agent, got)
		}
		if c.screen != "" {
			terminal.ClaudeForTest(t, w, terminal.Options{}).MustShow(t, c.screen)
		}
	}
}

func TestServersFormReachesTheOwner(t *testing.T) {
	t.Parallel()
	w, spec := setup(t)
	spec.MCP, spec.Agent.Unattended = []string{must.Get(os.Executable())(t), "serve-mcp"}, true
	s := hosted.Start(t, Harness{}, spec)
	for decision, want := range map[bus.Decision]string{bus.Allow: "accept map[city:Oslo]", bus.Deny: "decline"} {
		s.Begin(t, w.Model.Cue(model.Reply{MCP: model.Call{Name: "book"}}))
		request := s.Await(t, bus.RequestRaised).Request
		if request.Kind != bus.Question || request.Summary != "supercode: Where to?" {
			t.Errorf("got a %s: %q", request.Kind, request.Summary)
		}
		s.Answer(t, request, decision, "Oslo")
		if s.End(t, bus.TurnCompleted); !latest(w).Fresh().Has(want) {
			t.Errorf("the server got %s", latest(w).Fresh().Text())
		}
	}
}
