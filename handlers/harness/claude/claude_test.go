package claude

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/proc"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func TestMain(m *testing.M) {
	proc.Guard()
	if slices.Contains(os.Args, "serve-mcp") {
		server := mcp.NewServer(&mcp.Implementation{Name: "supercode"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "list_agents"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: os.Getenv("ANSWER")}}}, nil, nil
		})
		_ = server.Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	os.Exit(m.Run())
}

func setup(t *testing.T) (*world.World, harness.Spec) {
	w := world.ForTest(t, Name)
	return w, hosted.Spec(t, w)
}

// on makes the model give reply when it is told cue, and "ok" otherwise.
func on(w *world.World, cue string, reply model.Reply) {
	w.Model.Script(func(r model.Request) model.Reply {
		if model.Told(cue)(r) && !r.AfterTool() {
			return reply
		}
		return model.Reply{}
	})
}

func latest(w *world.World) model.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

func settingsFile(w *world.World) string { return w.Env["CLAUDE_CONFIG_DIR"] + "/settings.json" }

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// typed runs a slash command, which Submit never does.
func typed(t *testing.T, s *hosted.Session, text string) {
	t.Helper()
	if err := s.Conn.(*conn).send(command{Type: "user", Message: &message{Role: "user", Content: content{{Type: "text", Text: text}}}}); err != nil {
		t.Fatal(err)
	}
	s.End(t, bus.TurnCompleted)
}

func TestStartFailsWithTheCause(t *testing.T) {
	for want, change := range map[string]func(*harness.Spec){
		"claude auth login": func(s *harness.Spec) { delete(s.Env, "ANTHROPIC_API_KEY") },
		"--no-such-flag":    func(s *harness.Spec) { s.Agent.Args = []string{"--no-such-flag"} },
		"--resume cannot":   func(s *harness.Spec) { s.Agent.Args = []string{"--resume=other"} },
	} {
		_, spec := setup(t)
		change(&spec)
		c, err := Harness{}.Start(world.Context(t), spec)
		if err == nil {
			c.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOtherLoginsAreNotTakenForNone(t *testing.T) {
	for _, variable := range []string{"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", ""} {
		w, spec := setup(t)
		delete(spec.Env, "ANTHROPIC_API_KEY")
		spec.Env["HTTPS_PROXY"], spec.Env["HTTP_PROXY"] = w.Model.URL, w.Model.URL
		spec.Env["ANTHROPIC_BEDROCK_BASE_URL"], spec.Env["CLAUDE_CODE_SKIP_BEDROCK_AUTH"] = w.Model.URL, "1"
		spec.Env["ANTHROPIC_VERTEX_BASE_URL"], spec.Env["CLAUDE_CODE_SKIP_VERTEX_AUTH"] = w.Model.URL, "1"
		spec.Env["AWS_EC2_METADATA_DISABLED"], spec.Env["METADATA_SERVER_DETECTION"] = "true", "none"
		spec.Env["AWS_REGION"], spec.Env["CLOUD_ML_REGION"], spec.Env["ANTHROPIC_VERTEX_PROJECT_ID"] = "us-east-1", "global", "lab"
		if variable == "" {
			put(t, settingsFile(w), `{"apiKeyHelper": "echo key"}`)
		} else {
			spec.Env[variable] = "1"
		}
		hosted.Start(t, Harness{}, spec).Stop(t)
	}
}

func TestModelArgumentsAndTools(t *testing.T) {
	w, spec := setup(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(settingsFile(w))
	spec.MCP, spec.MCPEnv = []string{self, "serve-mcp"}, map[string]string{"ANSWER": "nobody-here"}
	spec.Agent.Model = "claude-sonnet-4-5"
	spec.Agent.Args = []string{"--append-system-prompt", "own-rule", "--allowedTools", "Bash(nice *)", "--mcp-config", `{"mcpServers":{}}`}
	s := hosted.Start(t, Harness{}, spec)
	on(w, "go", model.Reply{MCP: model.Call{Name: "list_agents"}, Guarded: "touch made"})
	s.Turn(t, "go")

	first, last := w.Model.Requests()[0], latest(w)
	if !slices.Contains(first.Tools, "mcp__supercode__list_agents") || !last.Has("nobody-here") || !exists(w.Workspace+"/made") {
		t.Errorf("the tools did not run unasked\n%s", s)
	}
	if !strings.Contains(first.Model, "sonnet-4-5") || !strings.Contains(s.Session().Model, "sonnet-4-5") || !strings.Contains(first.System, "own-rule") {
		t.Errorf("the model is %s, or the arguments were lost", first.Model)
	}
	s.Stop(t)
	after, _ := os.ReadFile(settingsFile(w))
	config, _ := os.ReadFile(w.Env["CLAUDE_CONFIG_DIR"] + "/.claude.json")
	if string(after) != string(before) || strings.Contains(string(config), "serve-mcp") {
		t.Error("the user's configuration changed")
	}
}

func TestResumeWithoutAConversation(t *testing.T) {
	w, spec := setup(t)
	spec.Session.ID = uuid.NewString()
	s := hosted.Start(t, Harness{}, spec)
	if got := s.Session().ID; got != spec.Session.ID {
		t.Errorf("a session that was never stored lost its id: %s", got)
	}
	s.Stop(t)

	put(t, s.Session().Transcript, `{"type":"queue-operation","operation":"enqueue","content":"unread"}`+"\n")
	s = hosted.Start(t, Harness{}, spec)
	s.Turn(t, "hello")
	if got := s.Session().ID; latest(w).Session != got || strings.Contains(s.Recalled(t, 0), "unread") {
		t.Errorf("the session is %s, but the model saw %s", got, latest(w).Session)
	}
}

func TestTranscriptIsKnownBeforeItExists(t *testing.T) {
	w, spec := setup(t)
	long := filepath.Join(w.Dir, "é 😀_.x", strings.Repeat("deep/", 45))
	spec.Agent.Cwd = filepath.Join(w.Dir, "link")
	put(t, long+"/file", "")
	if err := os.Symlink(long, spec.Agent.Cwd); err != nil {
		t.Fatal(err)
	}
	s := hosted.Start(t, Harness{}, spec)
	spec.Session = s.Session()
	s.Turn(t, "first words")
	s.Stop(t)
	info, err := os.Stat(spec.Session.Transcript)
	if err != nil {
		t.Fatal(err)
	}

	spec.Agent.Cwd = w.Workspace
	s = hosted.Start(t, Harness{}, spec)
	s.Turn(t, "later words")
	s.Stop(t)
	if got := s.Recalled(t, info.Size()); got != "later words\n" || !latest(w).Has("first words") {
		t.Errorf("after a move, recalled %q", got)
	}
}

func TestInputThatAHookBlocksIsDropped(t *testing.T) {
	w, spec := setup(t)
	put(t, settingsFile(w), `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "if grep -q forbidden; then echo house-rule >&2; exit 2; fi"}]}]}}`)
	s := hosted.Start(t, Harness{}, spec)
	id := s.Begin(t, "forbidden")
	if turn := s.End(t, bus.TurnFailed); !strings.Contains(turn.Error, "house-rule") || s.Fate[id] != harness.InputDropped {
		t.Errorf("want the hook's reason and the input dropped\n%s", s)
	}

	pause := make(chan struct{})
	on(w, "speak", model.Reply{Text: "at length", Pause: pause})
	s.Begin(t, "speak")
	s.Await(t, bus.TextDelta)
	innocent, guilty := s.Steer(t, "innocent"), s.Steer(t, "forbidden")
	close(pause)
	for s.Fate[guilty] == "" {
		s.Await(t, bus.TurnEnded)
	}
	for len(s.Of(bus.TurnEnded)) < len(s.Of(bus.TurnBegan)) {
		s.Await(t, bus.TurnEnded)
	}
	s.Turn(t, "and now")
	if latest(w).Has("innocent") != (s.Fate[innocent] == bus.InputTaken) {
		t.Errorf("a line that was joined to a blocked one is misreported\n%s", s)
	}
}

// An interrupt can meet an input at any stage. Its fate must match the conversation at each.
func TestInterruptAtOnce(t *testing.T) {
	w, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	texts := map[string]string{}
	for range 20 {
		text := "token-" + bus.RandomHex(4)
		texts[s.Begin(t, text)] = text
		if err := s.Interrupt(t.Context()); err != nil {
			t.Fatal(err)
		}
		s.Await(t, bus.TurnEnded)
	}
	s.Turn(t, "the end")
	for id, text := range texts {
		if n := latest(w).Count(text); s.Fate[id] == "" || (n == 1) != (s.Fate[id] == bus.InputTaken) {
			t.Errorf("the model has %s %d times, and its fate is %q", text, n, s.Fate[id])
		}
	}
}

func TestLargestBodyArrivesWhole(t *testing.T) {
	w, spec := setup(t)
	text := strings.Repeat("é<\"\n\x1b.x", 1<<17)
	hosted.Start(t, Harness{}, spec).Turn(t, text)
	if !latest(w).Has(text) {
		t.Error("the text was changed")
	}
}

func TestBackgroundCommandStartsATurn(t *testing.T) {
	w, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	gate := hosted.NewGate(t, w)
	on(w, "build it", model.Reply{Calls: []model.Call{{Name: "Bash", Input: `{"run_in_background":true,"command":"` + model.FreeShell + ` '` + gate.Command + `'"}`}}})
	s.Turn(t, "build it")
	gate.Reached(t)
	if !s.Background(t.Context()) {
		t.Error("the command is not reported")
	}
	s.Seen = nil
	gate.Release(t)
	s.End(t, bus.TurnCompleted)
	if taken := s.Of(bus.InputTaken); len(taken) != 1 || taken[0].Input != "" || s.Background(t.Context()) {
		t.Errorf("want a turn that is not ours, and no command\n%s", s)
	}
}

func TestPeerMessageStartsATurn(t *testing.T) {
	_, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	s.Turn(t, "hello")
	s.Seen = nil
	inbox, err := net.Dial("unix", identify(t, s, spec.Env).Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer inbox.Close()
	if _, err := inbox.Write([]byte(`{"type":"user","message":{"role":"user","content":"from-a-peer"}}` + "\n")); err != nil {
		t.Fatal(err)
	}
	s.End(t, bus.TurnCompleted)
	s.Stop(t)
	if !strings.Contains(s.Text(bus.InputTaken), "from-a-peer") || strings.Count(s.Recalled(t, 0), "from-a-peer") != 1 {
		t.Errorf("recalled %q\n%s", s.Recalled(t, 0), s)
	}
}

func TestSubagentIsNotTheSession(t *testing.T) {
	w, spec := setup(t)
	spec.Agent.Args = []string{"--forward-subagent-text"}
	s := hosted.Start(t, Harness{}, spec)
	w.Model.Script(func(r model.Request) model.Reply {
		switch {
		case r.Has("delegate") && len(r.Of(model.ToolCall)) == 0:
			return model.Reply{Calls: []model.Call{{Name: "Agent", Input: `{"description":"help","prompt":"errand","subagent_type":"general-purpose"}`}}}
		case r.Has("delegate"):
			return model.Reply{}
		case r.AfterTool():
			return model.Reply{Text: "aside"}
		}
		return model.Reply{Text: "aside", Shell: "true"}
	})
	for s.Turn(t, "delegate"); !slices.ContainsFunc(w.Model.Requests(), func(r model.Request) bool { return r.Has("delegate") && r.Has("aside") }); {
		s.End(t, bus.TurnCompleted)
	}
	if strings.Contains(s.Text(bus.TextDelta), "aside") || len(s.Of(bus.ToolStarted)) != 1 {
		t.Errorf("the subagent's output shows\n%s", s)
	}
}

func TestCompactionWithinATurn(t *testing.T) {
	w, spec := setup(t)
	s := hosted.Start(t, Harness{}, spec)
	compacting, finish := make(chan struct{}, 8), make(chan struct{})
	w.Model.Script(func(r model.Request) model.Reply {
		switch {
		case r.Compaction:
			compacting <- struct{}{}
			return model.Reply{Text: "<summary>the-gist</summary>", Hold: finish}
		case r.Fresh().Has("fill up") && !r.Has("the-gist"):
			return model.Reply{Shell: "true", Usage: model.Usage{Input: 990_000, Output: 5}}
		}
		return model.Reply{}
	})
	s.Turn(t, "hello")
	s.Turn(t, "again")
	s.Begin(t, "fill up")
	select {
	case <-compacting:
	case <-world.Context(t).Done():
		t.Fatal("no compaction began")
	}
	id := s.Steer(t, "meanwhile")
	close(finish)
	for s.Fate[id] == "" {
		s.End(t, bus.TurnCompleted)
	}
	s.Stop(t)
	if !strings.Contains(s.Text(bus.Compacted), "the-gist") || strings.Contains(s.Text(bus.TextDelta), "the-gist") || latest(w).Count("meanwhile") != 1 {
		t.Errorf("want the summary apart from the text, and the steer once\n%s", s)
	}
	if got := s.Text(bus.InputTaken); got != "helloagainfill upmeanwhile" {
		t.Errorf("took %q", got)
	}
	if got := s.Recalled(t, 0); got != "hello\nagain\nfill up\nmeanwhile\n" {
		t.Errorf("recalled %q", got)
	}
}

func TestSummarize(t *testing.T) {
	w, spec := setup(t)
	w.Model.Script(func(model.Request) model.Reply { return model.Reply{Text: "in short"} })
	got, err := Harness{}.Summarize(world.Context(t), spec, "/clear it up")
	if got != "in short" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	if r := latest(w); len(w.Model.Requests()) != 1 || len(r.Tools) != 0 || !strings.Contains(r.Model, "haiku") || !r.Has("/clear it up") {
		t.Errorf("the call was %+v", r)
	}
	if stored, _ := filepath.Glob(w.Env["CLAUDE_CONFIG_DIR"] + "/projects/*/*.jsonl"); len(stored) != 0 {
		t.Errorf("it left %v", stored)
	}
	w.Model.Script(func(model.Request) model.Reply { return model.Reply{Status: 400, Text: "unwell"} })
	if _, err := (Harness{}).Summarize(world.Context(t), spec, "again"); err == nil || !strings.Contains(err.Error(), "unwell") {
		t.Errorf("got %v", err)
	}
}
