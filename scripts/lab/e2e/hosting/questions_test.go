package hosting

import (
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestEachQuestionGetsItsOwnAnswer(t *testing.T) {
	t.Parallel()
	const options = `"options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]`
	for name, c := range map[string]struct {
		args        []string
		call        model.Call
		walls, door string
	}{
		"claude-code": {nil, model.Call{Name: "AskUserQuestion", Input: `{"questions":[{"question":"Walls?","header":"Walls","multiSelect":false,` + options +
			`},{"question":"Door?","header":"Door","multiSelect":false,` + options + `}]}`}, `"Walls?"="Blue"`, `"Door?"="Green,`},
		"codex": {[]string{"--", "--enable", "default_mode_request_user_input"}, model.Call{Namespace: "message_user", Name: "request_user_input", Input: `{"questions":[{"id":"walls","question":"Walls?","header":"Walls",` + options +
			`},{"id":"door","question":"Door?","header":"Door",` + options + `}]}`}, `"walls":{"answers":["Blue"]}`, `"door":{"answers":["Green,\nplease"]}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.ForTest(t, name)
			w.Must(t, append([]string{"agent", "create", "painter", "--harness", name}, c.args...)...)
			w.Must(t, "message", "send", "painter", w.Model.Cue(model.Reply{Calls: []model.Call{c.call}}))
			w.Becomes(t, "painter", bus.SessionWaiting)
			id := world.MustJSON[[]bus.Approval](t, w, "approvals")[0].ID
			for _, wrong := range [][]string{nil, {"--answer=a"}, {"--answer=a", "--answer= "}, {"--answer=a", "--answer=b", "--answer=c"}} {
				if result := w.Run(append([]string{"approve", id}, wrong...)...); result.Code == 0 || !strings.Contains(result.Stderr, id+" --answer TEXT --answer TEXT") {
					t.Fatalf("want a refusal that shows the command: %s", result)
				}
			}
			w.Must(t, "approve", id, "--answer", "Blue", "--answer", "Green,\nplease")
			if told := w.Told(t, c.walls).Fresh(); !told.Has(c.door) {
				t.Errorf("the model got %s", told.Text())
			}
		})
	}
}

func TestNewAgentStartsInItsOwnersMode(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t, "claude-code")
	must.Pass(t, os.WriteFile(w.Getenv("CLAUDE_CONFIG_DIR")+"/settings.json", []byte(`{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "cat > hook-input"}]}]}}`), 0o600))
	w.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	w.Must(t, "message", "ask", "worker", "hello")
	if input := string(must.Get(os.ReadFile(w.Workspace + "/hook-input"))(t)); !strings.Contains(input, `"permission_mode":"auto"`) {
		t.Errorf("it ran with %s", input)
	}
}
