package codex

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestRequests(t *testing.T) {
	self := must.Have(os.Executable())
	l := newLab(t, "--enable", "default_mode_request_user_input", "--enable=request_permissions_tool", "-s", "read-only",
		"-c", fmt.Sprintf(`mcp_servers.other={command=%q,args=["mcp"],required=true}`, self)).start(t)
	ask := func(t *testing.T, reply model.Reply, kind bus.ApprovalKind, summary string) *harness.Request {
		t.Helper()
		l.prompt(t, reply)
		request := l.Await(t, bus.RequestRaised).Request
		if request.Kind != kind || !strings.Contains(request.Summary, summary) {
			t.Errorf("the request is a %s: %q", request.Kind, request.Summary)
		}
		return request
	}
	calling := func(namespace, name, input string) model.Reply {
		return model.Reply{Calls: []model.Call{{Namespace: namespace, Name: name, Input: input}}}
	}

	t.Run("a command, for the session", func(t *testing.T) {
		reply := model.Reply{Guarded: "echo $((6 * 7))nd"}
		request := ask(t, reply, bus.Permission, "6 * 7")
		steer := l.Steer(t, "mail during an approval")
		l.Answer(t, request, bus.AllowForSession, "")
		l.wantTold(t, "mail during an approval")
		if l.Fate[steer] != bus.InputTaken || len(l.Of(bus.RequestClosed)) > 0 {
			t.Errorf("want the mail taken and no request withdrawn\n%s", l.Session)
		}
		l.prompt(t, reply)
		l.wantTold(t, "42nd")
	})
	t.Run("a file change", func(t *testing.T) {
		patch := `{"cmd":"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: new.txt\n+the-new-line\n*** End Patch\nEOF\n"}`
		request := ask(t, calling("", "exec_command", patch), bus.Permission, "new.txt")
		l.Answer(t, request, bus.Deny, "use another name")
		l.wantTold(t, "use another name")
		if !strings.Contains(string(request.Detail), "the-new-line") || len(l.Of(bus.InputTaken)) != 1 || strings.Contains(l.Recalled(t, 0), "another name") {
			t.Errorf("want the diff shown, and the reason not taken for an input\n%s", l.Session)
		}
	})
	t.Run("a question", func(t *testing.T) {
		question := `{"questions":[{"id":"q","header":"h","question":"Which size?","options":[{"label":"S","description":"s"},{"label":"L","description":"l"}]}]}`
		request := ask(t, calling("message_user", "request_user_input", question), bus.Question, "Which size? (S / L)")
		if l.Respond(world.Context(t), request.ID, bus.Allow, "") == nil {
			t.Error("a question was answered with nothing")
		}
		l.Answer(t, request, bus.Allow, "enormous")
		l.wantTold(t, "enormous")
	})
	t.Run("another server's tool, and its form", func(t *testing.T) {
		pick := calling("mcp__other", "pick", "")
		l.Answer(t, ask(t, pick, bus.Permission, "pick"), bus.AllowForSession, "")
		l.Answer(t, l.Await(t, bus.RequestRaised).Request, bus.Allow, "teal")
		l.wantTold(t, "teal")
		l.Answer(t, ask(t, pick, bus.Question, "Which colour?"), bus.Deny, "")
		l.wantTold(t, "decline")
	})
	t.Run("more permissions", func(t *testing.T) {
		reply := calling("", "request_permissions", fmt.Sprintf(`{"permissions":{"file_system":{"write":[%q]}}}`, l.world.Workspace))
		l.Answer(t, ask(t, reply, bus.Permission, l.world.Workspace), bus.AllowForSession, "")
		l.End(t, bus.TurnCompleted)
		l.prompt(t, model.Reply{Shell: "touch granted && ls"})
		l.wantTold(t, "granted\n")
	})
}

func TestInputRunsNoSkill(t *testing.T) {
	l := newLab(t)
	skill := l.world.Env[homeVariable] + "/skills/deploy/SKILL.md"
	must.Have(0, errors.Join(os.MkdirAll(filepath.Dir(skill), 0o700), os.WriteFile(skill, []byte("---\nname: deploy\ndescription: d\n---\nthe-skill-ran"), 0o600)))
	text := "$deploy, [$it](" + skill + ") and $deploy; echo $HOME $"
	l.start(t).Turn(t, text)
	got := l.lastRequest()
	if got.Has("the-skill-ran") || !got.Has("; echo $HOME $") || !strings.HasSuffix(strings.ReplaceAll(got.Text(), "\n", ""), text) || l.Recalled(t, 0) != text+"\n" {
		t.Errorf("the model has %q, and the transcript %q", got.Of(model.User).Text(), l.Recalled(t, 0))
	}
}

func TestCommandsOutliveTurnsButNotTheSession(t *testing.T) {
	l := newLab(t).start(t)
	server, build := hosted.NewGate(t, l.world), hosted.NewGate(t, l.world)
	l.prompt(t, model.Reply{Calls: []model.Call{{Name: "exec_command", Input: fmt.Sprintf(`{"cmd":%q,"yield_time_ms":250}`, server.Command)}}})
	server.Reached(t)
	l.End(t, bus.TurnCompleted)

	l.prompt(t, model.Reply{Shell: build.Command})
	build.Reached(t)
	if err := l.Interrupt(world.Context(t)); err != nil {
		t.Fatal(err)
	}
	l.End(t, bus.TurnInterrupted)
	build.Gone(t)
	if !l.Background(world.Context(t)) {
		t.Error("the interrupt ended an earlier turn's command")
	}

	l.Stop(t)
	server.Gone(t)
	if left := must.Have(filepath.Glob(l.world.Workspace + "/.*")); len(left) > 0 {
		t.Errorf("the sandbox left %q", left)
	}
}

// Each input is sent around the moment at which the model ends a turn.
func TestInputAtTheEndOfATurnIsTakenOnceOrRefused(t *testing.T) {
	l := newLab(t).start(t)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 30 {
		pause := make(chan struct{})
		l.prompt(t, model.Reply{Text: "ending", Pause: pause})
		l.Await(t, bus.TextDelta)
		close(pause)
		time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond) // spreads the sends; waits for nothing
		in := harness.Input{ID: fmt.Sprint(i), Text: fmt.Sprintf("<late-%d>", i), SteerOnly: i%3 == 0}
		outcome, err := l.Submit(world.Context(t), in)
		if err != nil && (!in.SteerOnly || !errors.Is(err, harness.ErrIdle)) {
			t.Fatal(err)
		}
		l.Fate[in.ID] = ""
		l.End(t, bus.TurnCompleted)
		if outcome == bus.Started {
			l.End(t, bus.TurnCompleted)
		}
		fate, count := l.Fate[in.ID], l.lastRequest().Count(in.Text)
		if err == nil && (fate != bus.InputTaken || count != 1) || err != nil && (fate != "" || count != 0) {
			t.Fatalf("%s gave %q, %v; its fate is %q, and the model has it %d times\n%s", in.Text, outcome, err, fate, count, l.Session)
		}
	}
}

// Each interrupt comes while a turn is starting, or starting its command.
func TestAnEarlyInterruptEndsTheTurnAndSettlesItsInput(t *testing.T) {
	l := newLab(t).start(t)
	l.world.Model.Script(func(model.Request) model.Reply { return model.Reply{Shell: "sleep 600"} })
	for i := range 12 {
		text := fmt.Sprintf("<early-%d>", i)
		id := l.Begin(t, text)
		time.Sleep(time.Duration(i*i) * 500 * time.Microsecond) // spreads the interrupts; waits for nothing
		if err := l.Interrupt(world.Context(t)); err != nil {
			t.Fatal(err)
		}
		l.End(t, bus.TurnInterrupted)
		if stored := strings.Contains(l.Recalled(t, 0), text); l.Fate[id] == "" || stored != (l.Fate[id] == bus.InputTaken) {
			t.Fatalf("the fate of %s is %q, and it is stored: %t\n%s", text, l.Fate[id], stored, l.Session)
		}
	}
	l.prompt(t, model.Reply{})
	l.End(t, bus.TurnCompleted)
	if got, stored := l.lastRequest().Count("<early-"), strings.Count(l.Recalled(t, 0), "<early-"); got != stored || l.Background(world.Context(t)) {
		t.Errorf("the model has %d inputs, and %d were taken; a command runs: %t", got, stored, l.Background(world.Context(t)))
	}
}

func TestInputDuringCompaction(t *testing.T) {
	l := newLab(t, "-c", "model_auto_compact_token_limit=50000").start(t)
	l.prompt(t, model.Reply{Usage: model.Usage{Input: 60000}})
	l.End(t, bus.TurnCompleted)
	hold := make(chan struct{})
	l.world.Model.Script(func(model.Request) model.Reply { return model.Reply{Hold: hold} })
	first := l.Begin(t, "before-compaction")
	must.Have(l.world.Model.Wait(world.Context(t), func(r model.Request) bool { return r.Compaction }))
	second := l.Steer(t, "during-compaction")
	close(hold)
	l.End(t, bus.TurnCompleted)
	if got := l.lastRequest(); got.Count("before-compaction") != 1 || got.Count("during-compaction") != 1 ||
		l.Fate[first] != bus.InputTaken || l.Fate[second] != bus.InputTaken || len(l.Of(bus.Compacted)) != 1 {
		t.Errorf("the model has %q\n%s", got.Text(), l.Session)
	}
}
