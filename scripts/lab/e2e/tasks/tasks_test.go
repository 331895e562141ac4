package tasks

import (
	"slices"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

const agent = "worker"

// worker is one agent or terminal under test.
type worker struct {
	*team
	harness string
	term    *terminal.Terminal // nil if it is hosted
}

func newWorker(t *testing.T, harness string, inTerminal bool) *worker {
	w := &worker{team: newTeam(t, slices.Compact([]string{harness, "codex"})...), harness: harness}
	// Claude Code tells a subagent of untracked files, whose names would be taken for its job.
	must.Pass(t, w.Command(t.Context(), "sh", "-c", "git init -q && echo 'job*' > .git/info/exclude && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first").Run())
	w.Must(t, "agent", "create", "reviewer", "--harness", "codex")
	switch {
	case !inTerminal:
		w.Must(t, "agent", "create", agent, "--harness", harness)
		return w
	case harness == "codex":
		w.Must(t, "setup")
		terminal.CodexServerForTest(t, w.World)
		w.term = terminal.CodexForTest(t, w.World, terminal.Options{})
	default:
		w.Must(t, "setup")
		w.term = terminal.ClaudeForTest(t, w.World, terminal.Options{})
	}
	w.Must(t, "name", w.Becomes(t, harness+"-work", bus.SessionIdle).Address, agent)
	return w
}

// TestTasks runs each case on every harness that can show it, hosted and in a terminal. Each leaves the session idle.
func TestTasks(t *testing.T) {
	for _, subject := range []struct {
		harness            string
		inTerminal, steers bool
	}{
		{"claude-code", false, true}, {"codex", false, true}, {"claude-code", true, true}, {"codex", true, true},
		{"pi", false, true}, {"opencode", false, true}, {"gemini", false, false},
	} {
		t.Run(subject.harness+map[bool]string{true: " terminal"}[subject.inTerminal], func(t *testing.T) {
			t.Parallel()
			w := newWorker(t, subject.harness, subject.inTerminal)
			leavesWork := subject.harness == "claude-code" || subject.harness == "codex"
			for _, c := range []struct {
				name    string
				applies bool
				run     func(*testing.T)
			}{
				{"a background command", leavesWork, func(t *testing.T) { w.outlastsItsTurn(t, background) }},
				{"a subagent", leavesWork, func(t *testing.T) { w.outlastsItsTurn(t, delegated) }},
				{"a nested ask", true, func(t *testing.T) { w.outlastsItsTurn(t, nested) }},
				{"a person's input", subject.steers, w.keepsWhatIsSaidToAPerson},
				{"a usage limit", true, w.outlastsALimit},
				{"a lost login", !subject.inTerminal && subject.harness != "gemini", w.waitsForALogin},
				{"a full context", !subject.inTerminal && leavesWork, w.followsIntoAFreshSession},
			} {
				if c.applies && !t.Run(c.name, c.run) {
					return
				}
			}
		})
	}
}

func (w *worker) outlastsItsTurn(t *testing.T, k kind) {
	j, gate := w.newJob(k, "reviewer"), hosted.NewGate(t, w.World)
	held := j
	if k == nested {
		held = j.part
	}
	w.change(func() { held.before = gate.Command })
	id := w.ask(t, agent, j)
	gate.Reached(t)
	world.MustUntil(t, w.World, bus.ShowMessage, bus.Lookup{ID: id}, func(r bus.Report) bool { return len(r.Progress) > 0 || r.State == bus.Answered })

	early := w.Run("message", "wait", id, "--timeout", "200ms", "--json")
	if got := must.Get(world.Decode[bus.Progress](early))(t); early.Code != 4 || got.AnswerKind != bus.InterimAnswer || got.Answer != interim {
		t.Fatalf("an asker whose time ran out got %s", early)
	}
	other := w.newJob(foreground, "")
	w.answered(t, w.ask(t, agent, other), other)

	gate.Release(t)
	w.answered(t, id, j)
	must.Contain(t, "the wait's stderr", w.Run("message", "wait", id).Stderr, "reports: "+interim)
	w.Rests(t, agent)
}

func (w *worker) keepsWhatIsSaidToAPerson(t *testing.T) {
	j, gate := w.newJob(foreground, ""), hosted.NewGate(t, w.World)
	w.change(func() { j.before = gate.Command })
	id := w.ask(t, agent, j)
	gate.Reached(t)
	question := w.Model.Cue(model.Reply{Text: "PRIVATE"})
	if w.term != nil {
		w.term.MustSubmit(t, question)
	} else {
		c := must.Get(client.Dial(w.State))(t)
		defer c.Close()
		must.Get(client.Call(world.Context(t), c, bus.SubmitInput, bus.Input{Name: agent, Text: question}))(t)
	}
	gate.Release(t)
	w.Told(t, question)
	if report := w.answered(t, id, j); len(report.Progress) > 0 {
		t.Errorf("its progress is %q", report.Progress)
	}
	w.Rests(t, agent)
}

func (w *worker) outlastsALimit(t *testing.T) {
	first, second := w.newJob(foreground, ""), w.newJob(foreground, "")
	// It stands until the test has seen the pause, whatever time the refusal names.
	w.atMidway(first, func() model.Reply {
		w.Model.Refuse(model.Outage{Kind: bus.UsageLimit})
		return model.Reply{Outage: model.UsageLimit(2 * time.Second)}
	})
	ids := []string{w.ask(t, agent, first), w.ask(t, agent, second)}
	must.Contain(t, "the reason", w.Becomes(t, agent, bus.SessionPaused).Reason, "usage limit")
	problems := world.MustJSON[[]bus.Problem](t, w.World, "status")
	if !slices.ContainsFunc(problems, func(p bus.Problem) bool { return p.Kind == bus.PausedProblem && !p.NeedsOwner }) {
		t.Errorf("the status is %+v", problems)
	}
	w.Model.Recover()
	w.answered(t, ids[0], first)
	w.answered(t, ids[1], second)
	if last := w.Told(t, "Do "+second.name); last.Count("Do "+first.name) != 1 || last.Count("Do "+second.name) != 1 {
		t.Errorf("the conversation is:\n%s", last.Text())
	}
	w.Rests(t, agent)
}

// needsOwner asks during an outage, and gives the ask's id and the remedy that `status` offers.
func (w *worker) needsOwner(t *testing.T, outage model.Outage, j *job) (id, remedy string) {
	w.Model.Refuse(outage)
	id = w.ask(t, agent, j)
	if got := w.Run("message", "wait", id); got.Code != 4 || !strings.Contains(got.Stderr, "waits for the owner") {
		t.Fatalf("the asker got %s", got)
	}
	if state := w.Reaches(t, id, bus.Handed).State; w.effects(j) > 0 {
		t.Fatalf("it is %s, and was done", state)
	}
	problems := world.MustJSON[[]bus.Problem](t, w.World, "status")
	i := slices.IndexFunc(problems, func(p bus.Problem) bool { return p.Kind == bus.PausedProblem && p.NeedsOwner })
	if i < 0 {
		t.Fatalf("the status is %+v", problems)
	}
	w.Model.Recover()
	return id, problems[i].Remedy
}

func (w *worker) waitsForALogin(t *testing.T) {
	j := w.newJob(foreground, "")
	id, remedy := w.needsOwner(t, model.LostLogin, j)
	must.Contain(t, "the remedy", remedy, "supercode agent start "+agent)
	w.Must(t, "agent", "start", agent)
	w.answered(t, id, j)
	w.Rests(t, agent)
}

func (w *worker) followsIntoAFreshSession(t *testing.T) {
	j := w.newJob(foreground, "")
	id, remedy := w.needsOwner(t, model.FullContext, j)
	must.Contain(t, "the remedy", remedy, "supercode agent reset "+agent)
	w.Must(t, "agent", "reset", agent)
	w.answered(t, id, j)
}

func TestTheOwnerRetriesRedirectsAndAbandons(t *testing.T) {
	t.Parallel()
	w := newWorker(t, "claude-code", false)
	failing := w.newJob(foreground, "")
	// Claude Code repeats a request that was refused as invalid.
	refusing := w.Model.CueFunc(func(model.Request) model.Reply { return model.Reply{Status: 400, Text: "no good"} })
	id := w.Ask(t, agent, "Do "+failing.name+". "+refusing)
	w.Reaches(t, id, bus.MailFailed)
	w.Model.Forget(refusing)
	must.Contain(t, "the status", w.Must(t, "status"), "supercode message retry "+id)
	w.Must(t, "message", "retry", id)
	w.answered(t, id, failing)
	must.Contain(t, "the status", w.Must(t, "status"), "Nothing is stuck")

	for _, end := range []func(id string){
		func(id string) {
			w.Must(t, "message", "send", agent, "--interrupt", w.Model.Cue(model.Reply{Text: "redirected"}))
			must.Contain(t, "the answer", w.Reaches(t, id, bus.Answered).Answer, "redirected")
		},
		func(id string) {
			w.Must(t, "message", "abandon", id)
			must.Contain(t, "the reason", w.Reaches(t, id, bus.MailFailed).Reason, "abandoned")
		},
	} {
		j, gate := w.newJob(foreground, ""), hosted.NewGate(t, w.World)
		w.change(func() { j.before = gate.Command })
		id := w.ask(t, agent, j)
		gate.Reached(t)
		w.Reaches(t, id, bus.Delivered)
		end(id)
		gate.Gone(t)
	}
}

func TestABusyAgentThatShowsNothingIsStalled(t *testing.T) {
	t.Parallel()
	w := newTeam(t, "codex")
	must.Pass(t, w.Configure(`stall_after = "300ms"`))
	w.Must(t, "agent", "create", agent, "--harness", "codex")
	j, gate := w.newJob(foreground, ""), hosted.NewGate(t, w.World)
	w.change(func() { j.before = gate.Command })
	id := w.ask(t, agent, j)
	stalled := func(problems []bus.Problem) bool {
		return slices.ContainsFunc(problems, func(p bus.Problem) bool {
			return p.Kind == bus.StalledProblem && strings.Contains(p.Reason, "exec_command")
		})
	}
	gate.Reached(t)
	world.MustUntil(t, w.World, bus.ListProblems, bus.None{}, stalled)
	gate.Release(t)
	w.answered(t, id, j)
	world.MustUntil(t, w.World, bus.ListProblems, bus.None{}, func(problems []bus.Problem) bool { return len(problems) == 0 })
}
