// Package harnesses_test checks, through the daemon, that pi and the ACP agents take mail and send it as themselves.
package harnesses_test

import (
	"cmp"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// frontend calls a method of the frontend protocol over plain HTTP, and fails the test unless the answer holds want.
func frontend(t *testing.T, w *world.World, agent, method, params, want string) {
	t.Helper()
	receipt := world.MustJSON[bus.Endpoint](t, w, "agent", "endpoint", agent)
	answer := w.Background(w.Command(world.Context(t), "curl", "-sS", receipt.BaseURL+"/rpc",
		"-H", "Authorization: Bearer "+receipt.Token, "-H", "x-supercode-client-id: editor",
		"-d", `{"jsonrpc":"2.0","id":1,"method":"frontend.v2.`+method+`","params":`+params+`}`)).Wait()
	if !strings.Contains(answer.Stdout, want) {
		t.Errorf("%s lacks %s: %s", method, want, answer)
	}
}

func TestEachSendsAsItself(t *testing.T) {
	tool := model.Reply{MCP: model.Call{Name: "send_message", Input: `{"to":"lead","message":"the report"}`}}
	shell := model.Reply{Shell: "supercode message send lead 'the report'"}
	nested := model.Reply{Shell: "pi --print cue-nested </dev/null"}
	for _, row := range []struct {
		harness string
		program string // for the world, if it is not the usual one
		args    []string
		ways    []model.Reply
		nests   bool
	}{
		{harness: "pi", ways: []model.Reply{tool, shell}},
		{harness: "opencode", ways: []model.Reply{tool, shell}},
		{harness: "opencode", program: world.OpenCode2, ways: []model.Reply{tool, shell}},
		{harness: "gemini", ways: []model.Reply{tool, shell}, nests: true},
		// The daemon knows only the pid of the wrapper.
		{harness: "acp", args: []string{"--env", "GEMINI_API_KEY", "--env", "GOOGLE_GEMINI_BASE_URL", "--env", "GEMINI_CLI_TRUST_WORKSPACE", "--", "sh", "-c", "gemini --acp; exit"}, ways: []model.Reply{tool}},
	} {
		t.Run(cmp.Or(row.program, row.harness), func(t *testing.T) {
			w := world.ForTest(t, "pi", "gemini", cmp.Or(row.program, "opencode"))
			w.Must(t, "agent", "create", "lead")
			name := row.harness + "-worker"
			w.Must(t, append([]string{"agent", "create", name, "--harness", row.harness}, row.args...)...)
			sender := func(way model.Reply) string {
				w.Model.Script(func(r model.Request) model.Reply {
					switch {
					case r.Side:
						return model.Reply{}
					case r.AfterTool():
						return model.Reply{Text: r.Fresh().Text()}
					case r.Has("cue-nested"):
						return shell
					}
					return way
				})
				answer := w.Must(t, "message", "ask", name, "please report")
				inbox := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "lead")
				if len(inbox) != 1 || inbox[0].Body != "the report" {
					t.Fatalf("the inbox holds %+v, and the tool said: %s", inbox, answer)
				}
				return inbox[0].FromName
			}
			for _, way := range row.ways {
				if from := sender(way); from != name {
					t.Errorf("the mail is from %s", from)
				}
			}
			requests := w.Model.Requests()
			if named := requests[len(requests)-1].Has("supercode message reply"); named != (row.harness != "opencode") {
				t.Errorf("its mail names the CLI: %t", named)
			}
			if row.nests {
				if from := sender(nested); from != "pi-work" {
					t.Errorf("the mail of a pi inside it is from %s", from)
				}
			}
			w.Model.Script(nil)
			frontend(t, w, name, "submit", `{"prompt":"from an editor"}`, `"reply":"ok"`)
			frontend(t, w, name, "attach", `{"limit":2}`, `"history":[{"role":"user","content":"from an editor"},{"role":"assistant","content":"ok"}]`)
			w.Must(t, "agent", "stop", name)
		})
	}
}
