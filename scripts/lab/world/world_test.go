package world_test

import (
	"os"
	"strings"
	"testing"

	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// Each harness, driven with no part of the product, obeys the script and asks for permission.
func TestHarnessesFollowTheScript(t *testing.T) {
	for name, argv := range map[string][]string{
		"claude-code": {"claude", "-p"},
		"codex":       {"codex", "exec", "--skip-git-repo-check"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.ForTest(t, name)
			w.Model.Script(func(r model.Request) model.Reply {
				switch len(r.Of(model.Result)) {
				case 0:
					return model.Reply{Thinking: "hm", Shell: `echo "it's $((6*7))" | tee free`}
				case 1:
					return model.Reply{Guarded: "touch guarded"}
				}
				return model.Reply{Text: "all done"}
			})
			result := w.Background(w.Command(t.Context(), argv[0], append(argv[1:], "the question")...)).Wait()
			if result.Code != 0 || !strings.Contains(result.Stdout, "all done") {
				t.Fatal(result)
			}
			request, err := w.Model.Wait(world.Context(t), model.Told("it's 42"))
			if err != nil {
				t.Fatal(err)
			}
			if request.Count("the question") != 1 || request.Key != world.Key || request.Session == "" || !request.AfterTool() {
				t.Errorf("key %q, session %q, conversation %q", request.Key, request.Session, request.Text())
			}
			if _, err := os.Stat(w.Workspace + "/guarded"); err == nil {
				t.Error("the guarded command ran without approval")
			}
		})
	}
}
