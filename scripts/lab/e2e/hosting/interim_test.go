package hosting

import (
	"testing"

	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// Claude Code wakes its model for a monitor's event, and for a subagent that waits for a command of its own. Neither is the work's end.
func TestAnInterimNoticeAnswersNoAsk(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t, "claude-code")
	w.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	shell := func(script string) string { return model.FreeShell + ` '` + script + `'` }
	monitor, own := hosted.NewGate(t, w), hosted.NewGate(t, w)
	errand := w.Model.CueOnce(func(model.Request) model.Reply {
		return model.Reply{Calls: []model.Call{{Name: "Bash", Input: `{"run_in_background":true,"command":"` + shell(own.Command) + `"}`}}}
	})
	for _, c := range []struct {
		call           model.Call
		gate           *hosted.Gate
		interim, final string
	}{
		{model.Call{Name: "Monitor", Input: `{"description":"watch","timeout_ms":600000,"command":"` + shell("echo halfway; "+monitor.Command+" >/dev/null") + `"}`},
			monitor, "<event>halfway", "stream ended"},
		{model.Call{Name: "Agent", Input: `{"description":"help","prompt":"` + errand + `","subagent_type":"general-purpose"}`},
			own, "waiting on its own background work", `"help" finished`},
	} {
		w.Model.On(c.final, model.Reply{Text: "the result"})
		id := w.Ask(t, "worker", w.Model.Cue(model.Reply{Calls: []model.Call{c.call}}), "--no-wait")
		w.Told(t, c.interim)
		w.Rests(t, "worker")
		c.gate.Release(t)
		if got := w.Must(t, "message", "wait", id); got != "the result" {
			t.Errorf("with %s the answer is %q", c.call.Name, got)
		}
	}
}
