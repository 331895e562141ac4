package claude

import (
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
)

func writeCall(path, text string) model.Reply {
	return model.Reply{Calls: []model.Call{model.Tool("Write", map[string]string{"file_path": path, "content": text})}}
}

func TestAllowForSessionCoversOnlyTheLike(t *testing.T) {
	w, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	for _, c := range []struct{ first, again, other model.Reply }{
		{bash("touch a"), bash("touch a"), bash("mkdir b")},
		{writeCall(w.Workspace+"/[id] (x).txt", "1"), writeCall(w.Workspace+"/[id] (x).txt", "2"), writeCall(w.Workspace+"/i (x).txt", "3")},
	} {
		w.Model.Script(model.When("go", c.first))
		s.Begin(t, "go")
		s.Answer(t, s.Await(t, bus.RequestRaised).Request, bus.AllowForSession, "")
		s.End(t, bus.TurnCompleted)

		w.Model.Script(model.When("go", c.again))
		s.Turn(t, "go")

		w.Model.Script(model.When("go", c.other))
		s.Begin(t, "go")
		s.Answer(t, s.Await(t, bus.RequestRaised).Request, bus.Deny, "")
		s.End(t, bus.TurnCompleted)
	}
	if exists(w.Workspace + "/.claude/settings.local.json") {
		t.Error("a rule was saved")
	}
}

func TestUnattendedKeepsDenyRulesAndQuestions(t *testing.T) {
	w, spec := setup(t)
	put(t, settingsFile(w), `{"permissions": {"defaultMode": "default", "deny": ["Bash(mkdir *)"]}}`)
	spec.Agent.Unattended = true
	s := hosted.Start(t, Harness{}, spec)
	w.Model.Script(model.When("go", model.Reply{Guarded: "touch made", Calls: []model.Call{{Name: "Bash", Input: `{"command":"mkdir forbidden"}`}}}))
	s.Turn(t, "go")
	if !exists(w.Workspace+"/made") || exists(w.Workspace+"/forbidden") || !s.Session().Promptless {
		t.Errorf("want the first command alone to run\n%s", s)
	}

	const options = `"options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}],"multiSelect":false`
	w.Model.Script(model.When("ask", model.Reply{Calls: []model.Call{{
		Name:  "AskUserQuestion",
		Input: `{"questions":[{"question":"Walls?","header":"Walls",` + options + `},{"question":"Door?","header":"Door",` + options + `}]}`,
	}}}))
	s.Begin(t, "ask")
	request := s.Await(t, bus.RequestRaised).Request
	if request.Kind != bus.Question || request.Summary != "Walls? (Red / Blue)\nDoor? (Red / Blue)" {
		t.Errorf("got a %s: %q", request.Kind, request.Summary)
	}
	if s.Respond(t.Context(), request.ID, bus.Allow, " ") == nil {
		t.Error("a question took an empty answer")
	}
	s.Answer(t, request, bus.Allow, "Blue\r\nGreen, please\n")
	s.End(t, bus.TurnCompleted)
	if got := latest(w).Fresh(); !got.Has(`"Walls?"="Blue"`) || !got.Has(`"Door?"="Green, please"`) {
		t.Errorf("the model got %s", got.Text())
	}
}

func TestConfiguredModeIsKept(t *testing.T) {
	w, spec := setup(t)
	put(t, settingsFile(w), `{"permissions": {"defaultMode": "acceptEdits"}}`)
	s := hosted.Start(t, Harness{}, spec)
	w.Model.Script(model.When("go", writeCall(w.Workspace+"/file", "text")))
	s.Turn(t, "go")
	if !exists(w.Workspace+"/file") || s.Session().Promptless {
		t.Errorf("want the edit made, in a session that still has prompts\n%s", s)
	}
}

func TestPromptless(t *testing.T) {
	for args, want := range map[string]bool{
		"":                                     false,
		"--permission-mode":                    false,
		"--permission-mode acceptEdits":        false,
		"--allow-dangerously-skip-permissions": false,
		"--dangerously-skip-permissions":       true,
		"--permission-mode bypassPermissions":  true,
		"--permission-mode=bypassPermissions":  true,
		"--permission-mode=bypassPermissions --permission-mode plan": false,
	} {
		if got := (Harness{}).Info().Promptless(strings.Fields(args)); got != want {
			t.Errorf("%q gave %t", args, got)
		}
	}
}
