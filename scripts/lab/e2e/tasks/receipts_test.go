package tasks

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func (w *worker) send(t *testing.T, text string, flags ...string) string {
	return must.Get(world.Decode[bus.Progress](w.Run(append([]string{"message", "send", agent, text, "--json"}, flags...)...)))(t).ID
}

// once checks, by one more turn, that the conversation holds each text once.
func (w *worker) once(t *testing.T, texts ...string) {
	t.Helper()
	probe := model.Token()
	w.Must(t, "message", "ask", agent, probe)
	conversation := w.Told(t, probe)
	for _, text := range texts {
		if n := conversation.Count(text); n != 1 {
			t.Errorf("%s is in the conversation %d times", text, n)
		}
	}
}

func TestABacklogThatAnAgentFetchesReachesItsModelWhole(t *testing.T) {
	for _, harness := range []string{"claude-code", "codex"} {
		t.Run(harness, func(t *testing.T) {
			t.Parallel()
			w := newWorker(t, harness, false)
			hold := make(chan struct{})
			reading := w.Model.Cue(model.Reply{MCP: model.Call{Name: "read_messages"}, Hold: hold})
			w.send(t, reading)
			w.Told(t, reading)
			var ids, ends []string
			for range 20 {
				ends = append(ends, model.Token())
				ids = append(ids, w.send(t, strings.Repeat("the quick brown fox ", 150)+ends[len(ends)-1], "--after-turn", "--until", "stored"))
			}
			close(hold)
			for _, id := range ids {
				w.Reaches(t, id, bus.Delivered)
			}
			if first := w.Told(t, ends[0]); !first.AfterTool() {
				t.Error("it fetched nothing")
			}
			w.once(t, ends...)
		})
	}
}

func TestAnAskThatASubagentFetchesIsOfferedAgain(t *testing.T) {
	t.Parallel()
	w := newWorker(t, "claude-code", false)
	hold := make(chan struct{})
	errand := w.Model.CueOnce(func(model.Request) model.Reply {
		return model.Reply{MCP: model.Call{Name: "read_messages"}, Hold: hold}
	})
	w.send(t, w.Model.Cue(model.Reply{Calls: []model.Call{{Name: "Agent", Input: fmt.Sprintf(`{"description":"d","prompt":%q,"run_in_background":false}`, errand)}}}))
	w.Told(t, errand)
	question := w.Model.CueFunc(func(r model.Request) model.Reply {
		return model.Reply{Text: map[bool]string{true: "the subagent", false: "the parent"}[r.AfterTool()]}
	})
	id := w.Ask(t, agent, question)
	close(hold)
	if !w.Told(t, question).AfterTool() {
		t.Error("the subagent did not fetch it")
	}
	must.Contain(t, "the answer", w.Reaches(t, id, bus.Answered).Answer, "the parent")
}

func TestMailThatAHookRefusesFailsAlone(t *testing.T) {
	t.Parallel()
	w := newWorker(t, "claude-code", false)
	fine, refused, last := model.Token(), model.Token(), model.Token()
	hook := fmt.Sprintf(`{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"if grep -q %s; then echo against policy >&2; exit 2; fi"}]}]}}`, refused)
	must.Pass(t, os.WriteFile(w.Home+"/.claude/settings.json", []byte(hook), 0o600))
	ids := []string{w.send(t, fine, "--queue"), w.send(t, refused, "--queue"), w.send(t, last)}
	must.Contain(t, "the reason", w.Reaches(t, ids[1], bus.MailFailed).Reason, "against policy")
	w.Reaches(t, ids[0], bus.Delivered)
	w.Reaches(t, ids[2], bus.Delivered)
	w.once(t, fine, last)
}

func TestATranscriptThatHasGoneGivesAFreshSession(t *testing.T) {
	for harness, transcripts := range map[string]string{"claude-code": "/.claude/projects", "codex": "/.codex/sessions"} {
		t.Run(harness, func(t *testing.T) {
			t.Parallel()
			w := newWorker(t, harness, false)
			old, fresh := model.Token(), model.Token()
			w.Must(t, "message", "ask", agent, old)
			w.Must(t, "agent", "stop", agent)
			must.Pass(t, os.RemoveAll(w.Home+transcripts))
			w.Must(t, "message", "ask", agent, fresh)
			if w.Told(t, fresh).Has(old) {
				t.Error("finished work was given again")
			}
			problems := world.MustJSON[[]bus.Problem](t, w.World, "status")
			if len(problems) != 1 || problems[0].Kind != bus.LostSessionProblem {
				t.Fatalf("the status is %+v", problems)
			}
			w.Must(t, strings.Fields(problems[0].Remedy)[1:]...)
			must.Contain(t, "the status", w.Must(t, "status"), "Nothing is stuck")
		})
	}
}

// A daemon that restarts must not take the silence of a suspended terminal for the loss of its mail.
func TestASuspendedTerminalGetsItsMailOnceAfterwards(t *testing.T) {
	t.Parallel()
	w := newWorker(t, "claude-code", true)
	w.Must(t, "message", "ask", agent, "hello")
	w.Rests(t, agent)
	resume := w.term.MustSuspend(t)
	first, second := model.Token(), model.Token()
	ids := []string{w.send(t, first, "--until", "stored")}
	suspended := func(r bus.Report) bool { return strings.Contains(r.Reason, "suspended") }
	world.MustUntil(t, w.World, bus.ShowMessage, bus.Lookup{ID: ids[0]}, suspended)
	if got := w.Run("message", "cancel", ids[0]); got.Code == 0 || !strings.Contains(got.Stderr, "may have reached") {
		t.Errorf("cancel gave %s", got)
	}
	must.Pass(t, w.KillDaemon())
	ids = append(ids, w.send(t, second, "--until", "stored"))
	world.MustUntil(t, w.World, bus.ShowMessage, bus.Lookup{ID: ids[1]}, suspended)
	resume()
	for _, id := range ids {
		if report := w.Reaches(t, id, bus.Delivered); slices.ContainsFunc(report.Receipts, func(r bus.Receipt) bool { return r.State == bus.Waiting }) {
			t.Errorf("it was given back: %+v", report.Receipts)
		}
	}
	w.once(t, first, second)
}

func TestMailFollowsATranscriptThatMoves(t *testing.T) {
	t.Parallel()
	w := newWorker(t, "claude-code", true)
	w.Must(t, "message", "ask", agent, "hello")
	j, gate := w.newJob(foreground, ""), hosted.NewGate(t, w.World)
	w.change(func() { j.before = gate.Command })
	moving := w.Model.Cue(model.Reply{Calls: []model.Call{{Name: "EnterWorktree", Input: `{"name":"moved"}`}}})
	id := w.Ask(t, agent, "Do "+j.name+". "+moving)
	gate.Reached(t)
	w.Peer(t, agent, func(p bus.Peer) bool { return strings.HasSuffix(p.Cwd, "moved") })
	steer := w.send(t, model.Token(), "--until", "handed")
	gate.Release(t)
	w.Reaches(t, steer, bus.Delivered)
	w.answered(t, id, j)
}
