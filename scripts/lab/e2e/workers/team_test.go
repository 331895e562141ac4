// Package workers proves, on the real harnesses, that a lead can spawn a team and get its work back.
package workers

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

type stage struct {
	*world.World
	t *testing.T
}

func newStage(t *testing.T, harnesses ...string) stage {
	s := stage{world.ForTest(t, harnesses...), t}
	must.Pass(t, s.InitRepository())
	return s
}

func (s stage) git(args ...string) string {
	s.t.Helper()
	return must.Get(s.Git(world.Context(s.t), s.Workspace, args...))(s.t)
}

func (s stage) expect(got string, wanted ...string) {
	s.t.Helper()
	for _, want := range wanted {
		must.Contain(s.t, "the text", got, want)
	}
}

// use has the hosted agent lead take one step, and gives its result.
func (s stage) use(step model.Reply) string {
	s.t.Helper()
	cue := s.Model.CueOnce(func(model.Request) model.Reply { return step })
	s.Must(s.t, "message", "send", "lead", cue, "--after-turn")
	r := must.Get(s.Model.Wait(world.Context(s.t), func(r model.Request) bool { return !r.Side && r.Has(cue) && r.AfterTool() }))(s.t)
	return r.Fresh().Of(model.Result).Text()
}

// approval waits until one request waits for the owner.
func (s stage) approval() bus.Approval {
	s.t.Helper()
	return world.MustUntil(s.t, s.World, bus.ListApprovals, bus.None{}, func(all []bus.Approval) bool { return len(all) == 1 })[0]
}

func tool(name string, input model.Spawn) model.Reply {
	return model.Reply{MCP: model.Tool(name, input)}
}

func called(r model.Request, text string) (n int) {
	return strings.Count(r.Of(model.ToolCall).Text(), text)
}

func TestATerminalLeadsATeam(t *testing.T) {
	s := newStage(t, "claude-code", "codex", "pi")
	must.Pass(t, s.Configure(`fallback = "codex"`))
	s.Must(t, "setup")
	const order, verdict = "Split this among three workers, and merge.", "All three branches are merged."
	spawns := []model.Spawn{
		{Name: "parser", Task: "Write parser.txt", Harness: "codex", Worktree: true, Unattended: true},
		{Name: "docs", Task: "Write docs.txt", Worktree: true},
		{Name: "tests", Task: "Write tests.txt", Harness: "pi", Worktree: true},
	}
	lead := func(r model.Request) model.Reply {
		switch n := called(r, "spawn_agent"); {
		case n < len(spawns):
			return tool("spawn_agent", spawns[n])
		case n == len(spawns) && r.Has("to docs failed"):
			return tool("spawn_agent", spawns[1])
		case r.Count("The work is on branch") < len(spawns):
			return model.Reply{Text: "I wait for my workers."}
		case called(r, "git merge") == 0:
			return model.Reply{Shell: "git merge -q --no-edit supercode/parser supercode/docs supercode/tests"}
		}
		return model.Reply{Text: verdict}
	}
	s.Model.Script(func(r model.Request) model.Reply {
		switch {
		case r.Side:
			return model.Reply{}
		case r.Has(order):
			return lead(r)
		case r.API == model.Messages && r.Count(spawns[1].Task) == 1:
			return model.Reply{Status: 400, Text: "the model broke"}
		case r.API == model.Chat && r.AfterTool():
			return model.Reply{Outage: model.UsageLimit(time.Hour)}
		case r.AfterTool():
			return model.Reply{Text: "Written."}
		case r.API == model.Responses && r.Has(spawns[2].Task):
			return model.Reply{Shell: "echo finished >> tests.txt"}
		}
		i := slices.IndexFunc(spawns, func(spawn model.Spawn) bool { return r.Has(spawn.Task) })
		return model.Reply{Shell: "echo ${ANTHROPIC_API_KEY:+anthropic}. > " + spawns[max(i, 0)].Name + ".txt"}
	})

	term := terminal.ClaudeForTest(t, s.World, terminal.Options{}, "--name", "lead")
	term.MustSubmit(t, order)
	term.MustShow(t, "later workers")
	s.NeverTold(t, "is your assignment")
	term.MustChoose(t, "❯ Decline", "Left")
	term.MustChoose(t, "later workers", "Enter")
	for _, spawn := range spawns {
		s.Shown(t, "The work is on branch supercode/"+spawn.Name)
	}
	term.MustShow(t, verdict)

	if got := s.git("show", "HEAD:parser.txt", "HEAD:docs.txt", "HEAD:tests.txt"); got != ".\nanthropic.\nanthropic.\nfinished" {
		t.Errorf("main has %q; only Codex must lack Anthropic's key, and the fallback must finish pi's file", got)
	}
	if status := s.git("status", "--porcelain"); status != "" {
		t.Errorf("git status shows %q", status)
	}
	s.expect(s.Shown(t, "is your assignment").Text(), `worker of "lead"`, "supercode commits all that you leave")
	last := must.Get(s.Model.Wait(world.Context(t), func(r model.Request) bool { return !r.Side && called(r, "git merge") > 0 }))(t)
	if answers, failures := last.Count("The work is on branch"), last.Count("to docs failed"); answers != 3 || failures != 1 {
		t.Errorf("the lead got %d answers and %d failures", answers, failures)
	}
	if p := s.Becomes(t, "tests", bus.SessionIdle); p.Harness != "codex" || p.Parent != "lead" || p.Branch != "supercode/tests" || p.Repo != s.Workspace || p.Context == 0 {
		t.Errorf("the worker that fell back is %+v", p)
	}
	s.expect(s.Must(t, "who"), "└ docs", "supercode/parser")
	for _, spawn := range spawns {
		if out := s.Must(t, "agent", "delete", spawn.Name); strings.Contains(out, "kept") {
			t.Errorf("a merged worker's delete says %q", out)
		}
	}
	if _, err := os.Stat(s.Workspace + "/.supercode"); err == nil || s.git("branch") != "* main" {
		t.Errorf("something is left: %s", s.git("branch"))
	}
}

func TestASandboxedTerminalsWorkerOutlastsIt(t *testing.T) {
	s := newStage(t, "codex", "pi")
	s.Must(t, "setup")
	closed := make(chan struct{})
	task := s.Model.CueOnce(func(model.Request) model.Reply { return model.Reply{Hold: closed, Text: "the result"} })
	term := terminal.CodexForTest(t, s.World, terminal.Options{}, "--no-daemon")
	term.MustSubmit(t, s.Model.Cue(tool("spawn_agent", model.Spawn{Name: "w", Task: task, Harness: "pi", Worktree: true})))
	term.MustChoose(t, "later workers", "Enter")
	asked := envelope.IDs(s.Told(t, task).Fresh().Text())[0]
	parent := s.Peer(t, "w", func(p bus.Peer) bool { return p.Doing == task }).Parent
	must.Pass(t, term.Kill())
	s.Becomes(t, parent, bus.SessionGone)
	close(closed)
	s.expect(s.Reaches(t, asked, bus.Answered).Answer, "the result", "supercode/w has no commits")
}

func TestAHostedLeadManagesItsWorkers(t *testing.T) {
	s := newStage(t, "claude-code", "pi")
	s.Must(t, "agent", "create", "lead", "--harness", "claude-code")
	s.Must(t, "agent", "create", "stranger", "--harness", "claude-code")
	saved := func() int { return len(must.Get(os.ReadDir(s.State.Path("environments")))(t)) }

	must.Step(t, "a refused spawn leaves nothing", func(t *testing.T) {
		s := stage{s.World, t}
		s.git("branch", "supercode/taken")
		s.expect(s.use(tool("spawn_agent", model.Spawn{Name: "taken", Task: "x", Worktree: true})), "supercode/taken exists already")
		s.expect(s.use(model.Reply{Shell: "supercode agent spawn x y --cwd / 2>&1; true"}), "the owner's")
		s.expect(s.use(tool("spawn_agent", model.Spawn{Name: "free", Task: "x", Harness: "pi", Worktree: true})), "owner's yes")
		s.Must(t, "deny", s.approval().ID)
		s.Shown(t, "the owner refused a worker")
		if branches := s.git("branch", "--format=%(refname:short)"); saved() != 2 || branches != "main\nsupercode/taken" {
			t.Fatalf("%d environments and these branches are left: %s", saved(), branches)
		}
	})
	must.Step(t, "an explicit reply is committed first", func(t *testing.T) {
		s := stage{s.World, t}
		task := s.Model.CueOnce(func(r model.Request) model.Reply {
			return model.Reply{Shell: "echo x > x; supercode message reply " + envelope.IDs(r.Fresh().Text())[0] + " replied"}
		})
		s.expect(s.use(model.Reply{Shell: "supercode agent spawn quick --worktree --wait --json 'Add x\n" + task + "'"}), `"branch":"supercode/quick"`, `replied\n\n[supercode] `, "quick: Add x")
		s.expect(s.Must(t, "agent", "delete", "quick"), "kept the branch supercode/quick: it is not merged")
	})
	must.Step(t, "a parent hears of an approval, and reads and stops only its own", func(t *testing.T) {
		s := stage{s.World, t}
		task := s.Model.CueOnce(func(model.Request) model.Reply { return model.Reply{Text: "I will ask.", Guarded: "touch guarded"} })
		s.use(tool("spawn_agent", model.Spawn{Name: "careful", Task: task}))
		s.Shown(t, "Your worker careful waits for your user to approve")
		s.expect(s.use(model.Reply{Shell: "supercode approve " + s.approval().ID + " 2>&1; true"}), "only the owner")
		s.expect(s.use(tool("read_agent", model.Spawn{Name: "careful"})), "waiting", "I will ask.", "touch guarded")
		s.expect(s.use(tool("read_agent", model.Spawn{Name: "stranger"})), "not your worker")
		s.expect(s.use(tool("stop_agent", model.Spawn{Name: "stranger"})), "not your worker")
		s.expect(s.use(tool("stop_agent", model.Spawn{Name: "careful"})), "careful is stopped")
		s.Becomes(t, "careful", bus.SessionStopped)
	})
	must.Step(t, "stopping a parent stops its workers, and leaves it stopped", func(t *testing.T) {
		s := stage{s.World, t}
		halfWay := s.Model.CueOnce(func(model.Request) model.Reply { return model.Reply{Shell: "sleep 600"} })
		task := s.Model.CueOnce(func(model.Request) model.Reply { return model.Reply{Shell: "echo half > half; echo " + halfWay} })
		s.use(tool("spawn_agent", model.Spawn{Name: "slow", Task: "Be slow\n" + task, Worktree: true}))
		s.Told(t, halfWay)
		s.expect(s.Must(t, "agent", "stop", "lead"), "stopped its workers: careful, slow")
		s.expect(s.git("show", "supercode/slow:half"), "half")
		for _, p := range world.MustJSON[[]bus.Peer](t, s.World, "who") {
			if p.Harness != "" && p.State != bus.SessionStopped {
				t.Errorf("%s is %s", p.Name, p.State)
			}
		}
		if problems := s.Run("status").Stdout; strings.Contains(problems, "unanswered") {
			t.Errorf("a task is still open:\n%s", problems)
		}
	})
}

func TestASpawnCutShortByACrashLeavesNothing(t *testing.T) {
	s := newStage(t, "codex")
	// This git hangs after the checkout is registered, and says so.
	real := must.Get(exec.LookPath("git"))(t)
	must.Pass(t, syscall.Mkfifo(s.Dir+"/reached", 0o600))
	must.Pass(t, os.Mkdir(s.Dir+"/slow", 0o700))
	must.Pass(t, os.WriteFile(s.Dir+"/slow/git", []byte("#!/bin/sh\ncase $* in *read-tree*) echo > "+s.Dir+"/reached; exec sleep 600;; esac\nexec "+real+" \"$@\"\n"), 0o700))
	spawning := s.Start("agent", "spawn", "w", "work", "--harness", "codex", "--worktree", "--env", "PATH="+s.Dir+"/slow:"+s.Getenv("PATH"))
	must.Pass(t, s.Background(s.Command(world.Context(t), "cat", s.Dir+"/reached")).Wait().Err())
	must.Pass(t, s.KillDaemon())
	spawning.Wait()

	agents := s.Must(t, "agent", "list", "--json")
	environments, _ := os.ReadDir(s.State.Path("environments"))
	if _, err := os.Stat(s.Workspace + "/.supercode"); err == nil || len(environments) > 0 || s.git("branch") != "* main" || strings.Contains(agents, "codex") {
		t.Fatalf("these are left: %v, %s, %s", environments, s.git("branch"), agents)
	}
	s.expect(s.Must(t, "agent", "create", "w", "--harness", "codex", "--worktree=main"), "on branch supercode/w")
}
