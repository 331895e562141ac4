package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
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
		mcp.AddTool(server, &mcp.Tool{Name: "book"}, func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			form := json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}}}`)
			answer, answered := call.Params.InputResponses["form"].(*mcp.ElicitResult)
			if !answered {
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"form": &mcp.ElicitParams{Message: "Where to?", RequestedSchema: form}}}, nil, nil
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(answer.Action, " ", answer.Content)}}}, nil, nil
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
	w.Model.Script(model.When("go", model.Reply{MCP: model.Call{Name: "list_agents"}, Guarded: "touch made"}))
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
