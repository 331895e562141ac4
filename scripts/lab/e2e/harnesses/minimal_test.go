package harnesses_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/remote"
	"supercode/scripts/lab/world"
)

func TestAMinimalAgent(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	script, err := filepath.Abs("testdata/minimal.js")
	if err != nil {
		t.Fatal(err)
	}
	w.Must(t, "agent", "create", "lead")
	w.Must(t, "agent", "create", "worker", "--harness", "acp", "--", "node", script)
	app := world.MustJSON[remote.Client](t, w, "provider", "key", "create", "phone", "--agent", "worker")
	turn := func(text string) remote.Events {
		t.Helper()
		events, err := app.Turn(world.Context(t), remote.Params{AgentID: "worker", TurnID: text, Message: remote.Message{Text: text}})
		if err != nil {
			t.Fatal(err)
		}
		return events
	}

	events := turn("run:supercode message send lead report")
	if got := events.Kinds(); got != "turn_started tool_start tool_end text_delta done recap_start recap_end turn_completed" {
		t.Errorf("the stream is %s", got)
	}
	if inbox := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "lead"); len(inbox) != 1 || inbox[0].FromName != "worker" {
		t.Errorf("the inbox holds %+v", inbox)
	}
	for text, want := range map[string]string{"do:refuse": "no credit left", "do:die": "node ended with exit status 7: out of cheese"} {
		if failure := turn(text).Last("turn_failed").Error; failure == nil || failure.Message != want {
			t.Errorf("%s failed with %v, want %s", text, failure, want)
		}
	}

	frontend(t, w, "worker", "submit", `{"prompt":"do:refuse"}`, "no credit left")

	// Its session ends with the daemon. The next one gets the mail that was in doubt, and no other.
	w.Must(t, "message", "ask", "worker", "the-finished")
	gate := hosted.NewGate(t, w)
	sent := world.MustJSON[bus.Message](t, w, "message", "ask", "worker", "the-cut\nonce:"+gate.Command, "--no-wait")
	gate.Reached(t)
	if told := w.Run("message", "send", "worker", "the-waiting", "--json"); !strings.Contains(told.Stdout, `"waiting"`) || !strings.Contains(told.Stdout, "steered") {
		t.Errorf("the sender is not told that its mail waits for the turn's end: %s", told)
	}
	frontend(t, w, "worker", "steer", `{"prompt":"now"}`, `"name":"unsupported_action"`)
	if err := w.KillAll(); err != nil {
		t.Fatal(err)
	}
	w.Must(t, "message", "wait", sent.ID)
	w.Must(t, "message", "ask", "worker", "the-last")
	heard, err := os.ReadFile(w.Workspace + "/heard")
	if err != nil {
		t.Fatal(err)
	}
	_, resumed, _ := strings.Cut(string(heard), "the-cut")
	for text, want := range map[string]int{"the-finished": 0, "the-cut": 1, "the-waiting": 1} {
		if got := strings.Count(resumed, text); got != want {
			t.Errorf("the new session heard %s %d times:\n%s", text, got, heard)
		}
	}
}
