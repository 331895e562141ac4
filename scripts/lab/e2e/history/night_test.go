package history

import (
	"slices"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestTheMorningAfter(t *testing.T) {
	s := newStage(t, "claude-code", "codex")
	s.Must(t, "agent", "rename", world.MustJSON[bus.Peer](t, s.World, "whoami").Name, "me")
	s.Must(t, "agent", "create", "lead", "--harness", "claude-code")
	s.Must(t, "agent", "create", "reviewer", "--harness", "codex")
	follower := s.Start("log", "--follow", "--json")

	must.Step(t, "a task, its tools and its result", func(t *testing.T) {
		hold := make(chan struct{})
		task := s.Model.Cue(
			model.Reply{Deltas: []string{"I will look at the need", "le first."}, Shell: "echo hay; echo in-the-$((40+2))nd-line"},
			model.Reply{Shell: "ls /no-such-place"},
			model.Reply{Hold: hold, Text: "All is\nwell."})
		s.Ask(t, "lead", task)
		// A follower is told of a tool call while its turn runs, when the log itself has no event.
		must.Pass(t, follower.Stdout.Await(world.Context(t), "No such file"))
		s.fallsShort(t, "Not finished: lead.", "wait", "--timeout", "0.1")
		s.Must(t, "wait", "reviewer")
		waiter := s.Start("wait", "--json")
		close(hold)
		if rows, err := world.Decode[[]bus.Peer](waiter.Wait()); err != nil || len(rows) != 2 || rows[0].Name != "lead" || rows[0].State != bus.SessionIdle {
			t.Fatalf("the wait gave %+v: %v", rows, err)
		}
		entries := s.log(t, "lead")
		wantInOrder(t, entries, "me task "+task, "lead turn_started", "lead answer All is well.", "lead turn_ended completed")
		wantInOrder(t, entries, "lead said I will look at the needle first.", "lead tool Bash env sh -c 'echo hay", "lead tool Bash env sh -c 'ls", "lead tool_failed", "lead said All is", "lead answer")
		wantInOrder(t, s.log(t, "--grep", "needle|42nd"), "lead said I will", "lead tool_result")
		if printed := s.Must(t, "log"); strings.Count(printed, "All is well.") != 1 || !strings.Contains(printed, "  lead      answered me: All is well.  m-") {
			t.Errorf("it prints:\n%s", printed)
		}
		if others := s.log(t, "reviewer"); len(others) != 1 {
			t.Errorf("the reviewer has only been created, but has %+v", others)
		}
	})

	must.Step(t, "approvals", func(t *testing.T) {
		for _, verb := range []string{"approve", "deny"} {
			s.Ask(t, "lead", s.Model.Cue(model.Reply{Guarded: "touch to-" + verb}))
			s.fallsShort(t, "supercode approve a-", "wait")
			id := world.MustJSON[[]bus.Approval](t, s.World, "approvals")[0].ID
			must.Pass(t, follower.Stdout.Await(world.Context(t), id))
			s.Must(t, verb, id)
			s.Must(t, "wait")
		}
		wantInOrder(t, s.log(t), "lead approval approval Bash: nice sh -c 'touch to-approve", "lead approval_closed allow", "lead approval approval", "lead approval_closed deny")
	})

	must.Step(t, "a pause, and a restart under the wait", func(t *testing.T) {
		s.Model.Refuse(model.UsageLimit(time.Hour))
		s.Ask(t, "reviewer", s.Model.Cue(model.Reply{Text: "Late, but done."}))
		s.Becomes(t, "reviewer", bus.SessionPaused)
		s.fallsShort(t, "Not finished: reviewer.", "wait", "--timeout", "0")
		waiter := s.Start("wait", "reviewer")
		s.Must(t, "daemon", "restart")
		s.Model.Recover()
		s.Must(t, "agent", "start", "reviewer")
		must.Pass(t, waiter.Wait().Err())
		wantInOrder(t, s.log(t, "reviewer"), "reviewer turn_ended paused", "reviewer paused usage_limit its usage limit", "reviewer resumed", "reviewer answer Late")
	})

	must.Step(t, "a failure", func(t *testing.T) {
		id := s.Ask(t, "reviewer", s.Model.Cue(model.Reply{Status: 400, Text: "out of cheese"}))
		s.fallsShort(t, "supercode message retry "+id, "wait")
		wantInOrder(t, s.log(t, "--grep", "out of cheese"), "me failed the turn that took it failed", "reviewer turn_ended failed")
		s.Must(t, "dismiss", "--all")
		s.Must(t, "wait")
	})

	must.Step(t, "the follower has missed and repeated nothing", func(t *testing.T) {
		s.Must(t, "agent", "create", "last-of-all")
		must.Pass(t, follower.Stdout.Await(world.Context(t), `"mailbox":"last-of-all"}`+"\n"))
		follower.Kill()
		// Which stream is ahead at a moment is chance, so the order may differ.
		followed, read := slices.Sorted(strings.Lines(follower.Stdout.String())), slices.Sorted(strings.Lines(s.Must(t, "log", "--json")))
		if !slices.Equal(followed, read) {
			t.Errorf("it printed\n%s\nand the log has\n%s", followed, read)
		}
	})

	must.Step(t, "erased text", func(t *testing.T) {
		must.Pass(t, s.RunInput("needle", "erase", "--text", "-", "--yes").Err())
		if found := s.log(t, "--grep", "need"); len(found) != 0 {
			t.Errorf("it still finds %+v", found)
		}
		wantInOrder(t, s.log(t, "--since", "1h"), "lead said I will look at the ****** first.")
	})
}

func TestAWaitIsForWorkersAndTheirAnswersToo(t *testing.T) {
	s := newStage(t, "codex")
	s.Must(t, "agent", "create", "lead", "--harness", "codex")
	hold := make(chan struct{})
	errand := s.Model.Cue(model.Reply{Hold: hold, Text: "the-finding"})
	s.Model.On("the-finding", model.Reply{Text: "Noted."})
	spawn := model.Tool("spawn_agent", struct {
		Name string `json:"name"`
		Task string `json:"task"`
	}{"helper", errand})
	s.Must(t, "message", "send", "lead", s.Model.Cue(model.Reply{MCP: spawn}))
	s.Told(t, errand)
	s.Rests(t, "lead")
	s.fallsShort(t, "Not finished: helper, lead.", "wait", "lead", "--timeout", "0")
	close(hold)
	s.Must(t, "wait", "lead")
	wantInOrder(t, s.log(t), "lead task "+errand, "helper answer the-finding", "lead said Noted.")
	each, team := s.usage(t), s.usage(t, "--by", "team")
	if len(each) != 2 || len(team) != 1 || team[0].Agent != "lead" || team[0].Spending != each[0].Plus(each[1].Spending) {
		t.Errorf("the agents have %+v, and their team %+v", each, team)
	}
}
