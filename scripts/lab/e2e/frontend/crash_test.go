package frontend_test

import (
	"strings"
	"testing"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestAcceptedInputSurvivesACrash(t *testing.T) {
	t.Parallel()
	// Gemini CLI cannot be steered, so its input waits in the daemon. Claude Code's waits in the harness.
	for harness, outcome := range map[string]bus.Outcome{"gemini": bus.OutcomeWaiting, "claude-code": bus.Steered} {
		t.Run(harness, func(t *testing.T) {
			t.Parallel()
			w := world.ForTest(t, harness)
			w.Must(t, "agent", "create", "worker", "--harness", harness)
			receipt := world.MustJSON[bus.Endpoint](t, w, "agent", "endpoint", "worker")
			c := must.Get(remote.NewClient(receipt.BaseURL, receipt.Token, "editor"))(t)
			defer c.Close()
			hold := make(chan struct{})
			first, second, third := w.Model.Cue(model.Reply{Hold: hold}), model.Token(), model.Token()
			call(t, c, protocol.SendInput, say(first))
			w.Told(t, first)
			for _, text := range []string{second, third} {
				if accepted := call(t, c, protocol.SendInput, say(text)); accepted.Outcome != string(outcome) {
					t.Fatalf("send_input gave %+v", accepted)
				}
			}

			must.Pass(t, w.KillDaemon())
			w.Must(t, "who")
			close(hold)
			w.Told(t, third)
			c.Close()
			last := model.Token()
			call(t, c, protocol.Submit, say(last))
			conversation := w.Told(t, last).Text()
			if strings.Count(conversation, second) != 1 || strings.Count(conversation, third) != 1 || strings.Index(conversation, second) > strings.Index(conversation, third) {
				t.Errorf("%s and %s are not in the conversation once and in order:\n%s", second, third, conversation[strings.Index(conversation, first):])
			}
		})
	}
}
