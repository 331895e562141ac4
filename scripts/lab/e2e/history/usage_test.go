package history

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// Each step of a turn, of a subagent or of a compaction is billed so. A title gets the model's default of 15 tokens, which some harnesses count.
const (
	stepInput, stepCached, stepOutput = 1000, 2000, 500
	forTitles                         = 100
)

func TestUsageIsWhatTheModelWasAskedFor(t *testing.T) {
	t.Parallel()
	for _, subject := range []struct {
		harness, program, model string
		subagent                model.Call
		compacts, priced        bool
	}{
		{harness: "claude-code", compacts: true, priced: true, subagent: model.Call{Name: "Agent", Input: `{"description":"help","prompt":"errand","subagent_type":"general-purpose","run_in_background":false}`}},
		{harness: "codex", compacts: true, subagent: model.Call{Namespace: "multi_agent_v1", Name: "spawn_agent", Input: `{"message":"errand"}`}},
		{harness: "pi", model: "mock/other-model", compacts: true, priced: true},
		{harness: "opencode", model: "mock/other-model", compacts: true, priced: true, subagent: model.Call{Name: "task", Input: `{"subagent_type":"general","description":"help","prompt":"errand"}`}},
		{harness: "opencode", program: world.OpenCode2, model: "mock/other-model", compacts: true, priced: true, subagent: model.Call{Name: "subagent", Input: `{"agent":"general","description":"help","prompt":"errand"}`}},
		{harness: "gemini", model: "gemini-2.5-pro"},
	} {
		t.Run(cmp.Or(subject.program, subject.harness), func(t *testing.T) {
			s := newStage(t, cmp.Or(subject.program, subject.harness))
			must.Pass(t, keepLittleInPi(s))
			var steps, errands, compactions atomic.Int64
			var compacting atomic.Bool
			s.Model.Script(func(r model.Request) (reply model.Reply) {
				switch told := r.Fresh(); {
				case compacting.Load():
					compactions.Add(1)
					reply.Text = "## Objective\nThe summary." // OpenCode 2 takes no other form
				case r.Side:
					return reply
				case told.Has("cue-again"):
				case told.Has("no-such-place"):
					return model.Reply{Hold: make(chan struct{})}
				case r.AfterTool():
				case told.Has("cue-hang"):
					reply.Shell = "ls /no-such-place"
				case told.Has("cue-tool"):
					reply.Shell = "true"
				case told.Has("cue-delegate"):
					reply.Calls = []model.Call{subject.subagent}
				case told.Has("errand"):
					errands.Add(1)
				}
				steps.Add(1)
				reply.Usage = model.Usage{Input: stepInput, Cached: stepCached, Output: stepOutput}
				return reply
			})
			check := func(t *testing.T) {
				t.Helper()
				s.Must(t, "wait")
				used, n := s.usage(t, "worker")[0], steps.Load()
				input, output := used.Tokens.Input-n*(stepInput+stepCached), used.Tokens.Output-n*stepOutput
				if input < 0 || input > forTitles || output < 0 || output > forTitles || (used.Cost > 0) != subject.priced || (used.Unpriced > 0) == subject.priced {
					t.Fatalf("%d steps came to %+v", n, used)
				}
				// The world prices other-model at $3 and $15 a million.
				if want := n * (3*stepInput + 15*stepOutput); subject.model == "mock/other-model" && used.Cost != want {
					t.Errorf("the cost is %d, not %d", used.Cost, want)
				}
			}
			s.Must(t, "agent", "create", "worker", "--harness", subject.harness, "--model", subject.model)
			must.Step(t, "a turn with a tool", func(t *testing.T) {
				s.Must(t, "message", "ask", "worker", "cue-tool")
				check(t)
			})
			if subject.subagent.Name != "" {
				must.Step(t, "a subagent", func(t *testing.T) {
					s.Must(t, "message", "ask", "worker", "cue-delegate")
					check(t)
					if errands.Load() == 0 {
						t.Fatal("no subagent ran")
					}
				})
			}
			if subject.compacts {
				must.Step(t, "a compaction", func(t *testing.T) {
					compacting.Store(true)
					s.Must(t, "agent", "compact", "worker")
					compacting.Store(false)
					check(t)
					if compactions.Load() == 0 {
						t.Fatal("the model was asked for no summary")
					}
					wantInOrder(t, s.log(t), "worker tool", "worker compacted")
				})
			}
			if subject.harness != "gemini" { // ACP tells nothing before a turn's end
				must.Step(t, "a turn that is stopped", func(t *testing.T) {
					follower := s.Start("log", "--follow", "--grep", "No such file")
					s.Must(t, "message", "send", "worker", "cue-hang")
					s.Told(t, "no-such-place")
					must.Pass(t, follower.Stdout.Await(world.Context(t), "No such file"))
					s.Must(t, "agent", "stop", "worker")
					if subject.harness == "claude-code" && !claudeSavedItsTotals(t, s) {
						steps.Add(-1)
					}
					check(t)
				})
			}
			must.Step(t, "a resumed session", func(t *testing.T) {
				s.Must(t, "agent", "stop", "worker")
				s.Must(t, "message", "ask", "worker", "cue-again")
				check(t)
			})
		})
	}
}

// claudeSavedItsTotals is false if the machine was so busy that Claude Code was killed before it had exited by itself.
func claudeSavedItsTotals(t *testing.T, s stage) bool {
	transcripts := must.Get(filepath.Glob(s.Home + "/.claude/projects/*/*.jsonl"))(t)
	return slices.ContainsFunc(transcripts, func(path string) bool {
		return strings.Contains(string(must.Get(os.ReadFile(path))(t)), `{"type":"cost-state"`)
	})
}

// keepLittleInPi has pi compact a conversation however short it is.
func keepLittleInPi(s stage) error {
	path := s.Home + "/.pi/agent/settings.json"
	settings, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Replace(string(settings), "{", `{"compaction": {"keepRecentTokens": 1},`, 1)), 0o600)
}

func TestUsageOutlastsWhatBecomesOfAnAgent(t *testing.T) {
	s := newStage(t, "claude-code", "codex")
	s.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	var want bus.Spending
	turn := func(t *testing.T, name string) {
		t.Helper()
		s.Must(t, "message", "ask", name, s.Model.Cue(model.Reply{Usage: model.Usage{Input: 700, Output: 30}}))
		s.Must(t, "wait")
		used := s.usage(t, name)[0].Spending
		if added := used.Minus(want); added.Turns != 1 || added.Tokens != (bus.Tokens{Input: 700, Output: 30}) {
			t.Fatalf("one turn took %+v to %+v", want, used)
		}
		want = used
	}
	turn(t, "worker")
	for _, change := range []string{"agent reset worker", "daemon restart", "agent handoff worker --to codex"} {
		s.Must(t, strings.Fields(change)...)
		turn(t, "worker")
	}
	if want.Cost == 0 || want.Unpriced != 730 {
		t.Errorf("three turns of Claude Code and one of Codex came to %+v", want)
	}
	must.Contain(t, "the table", s.Must(t, "usage"), "+\n")
	for _, change := range []string{"agent rename worker former", "daemon rebuild", "agent delete former"} {
		s.Must(t, strings.Fields(change)...)
		if rows := s.usage(t, "former"); len(rows) != 1 || rows[0].Spending != want {
			t.Fatalf("after `%s` it is %+v, not %+v", change, rows, want)
		}
	}
	must.Contain(t, "the table", s.Must(t, "usage"), "former (deleted)  4")
	wantInOrder(t, s.log(t, "former"), "former created claude-code", "former answer", "former reset", "former handed_over codex", "former answer", "former deleted")
	if rows := s.usage(t, "--since", "now"); len(rows) != 0 {
		t.Errorf("since now, there is %+v", rows)
	}
}

func TestAStoreOfTheFirstReleaseHasItsHistory(t *testing.T) {
	s := newStage(t)
	must.Pass(t, s.State.Make())
	must.Pass(t, os.CopyFS(string(s.State), os.DirFS("../faults/testdata/format1/home")))
	if used := s.usage(t); len(used) != 1 || used[0].Turns != 2 || used[0].Tokens != (bus.Tokens{Input: 40, Output: 20}) {
		t.Errorf("two turns of two steps each came to %+v", used)
	}
	wantInOrder(t, s.log(t, "worker"), "worker created", "reviewer task Touch a file", "worker tool Bash", "worker approval approval Bash", "worker said Done.", "worker answer Done.", "worker turn_ended completed")
}
