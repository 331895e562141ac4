package presence

import (
	"os"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
)

// Codex starts no turn when a subagent ends, and its newer tools give the notice only after a step.
func TestACodexSubagentsResultAnswersTheAsk(t *testing.T) {
	for name, spawn := range map[string]model.Call{
		"mock-model":   {Namespace: "multi_agent_v1", Name: "spawn_agent", Input: `{"message":"look"}`},
		model.CodeMode: {Namespace: "collaboration", Name: "spawn_agent", Input: `{"message":"look","task_name":"look"}`},
	} {
		t.Run(name, func(t *testing.T) {
			d, reported := newDesk(t, "codex"), make(chan struct{})
			d.Must(t, "agent", "create", "worker", "--harness", "codex", "--model", name)
			d.Must(t, "agent", "start", "worker")
			own := d.who(t, "worker")[0].SessionID
			d.Model.Script(func(r model.Request) model.Reply {
				switch {
				case r.Session != own:
					return model.Reply{Text: "the-finding", Hold: reported}
				case r.Has("the-finding"):
					return model.Reply{Text: "the real result"}
				case r.Fresh().Has("collect any result"):
					return model.Reply{Calls: []model.Call{{Namespace: "collaboration", Name: "wait_agent"}}}
				case r.AfterTool():
					return model.Reply{Text: "I will report back"}
				}
				return model.Reply{Calls: []model.Call{spawn}}
			})
			ask := d.message(t, 0, "ask", "worker", "delegate", "--no-wait")
			d.Told(t, "delegate")
			d.Becomes(t, "worker", bus.SessionIdle)
			close(reported)
			must.Contain(t, "the answer", d.Must(t, "message", "wait", ask.ID, "--timeout", "50"), "the real result")
		})
	}
}

func TestAHarnessHomeThatIsMadeLaterIsFoundAtTheNextCommand(t *testing.T) {
	d := newDesk(t, "codex")
	home := d.Env["CODEX_HOME"]
	must.Pass(t, os.Rename(home, home+".aside"))
	d.who(t)
	must.Pass(t, os.Rename(home+".aside", home))
	terminal.CodexForTest(t, d.World, terminal.Options{}, "--no-daemon")
	d.Must(t, "who")
	d.Becomes(t, "codex-work", bus.SessionIdle)
}
