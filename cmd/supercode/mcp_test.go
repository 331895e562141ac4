package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// toolInput has the arguments of every tool.
type toolInput struct {
	To      string  `json:"to,omitempty"`
	Message string  `json:"message,omitempty"`
	ReplyTo string  `json:"reply_to,omitempty"`
	Seconds float64 `json:"timeout_seconds,omitempty"`
	ID      string  `json:"id,omitempty"`
	Offset  int     `json:"offset,omitempty"`
}

type toolClient struct {
	*mcp.ClientSession
	server *exec.Cmd
}

func connectTools(t *testing.T, w *world.World) toolClient {
	transport := &mcp.CommandTransport{Command: w.Command(t.Context(), "supercode", "mcp")}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(world.Context(t), transport, nil)
	must.Pass(t, err)
	t.Cleanup(func() { session.Close() })
	return toolClient{session, transport.Command}
}

// call gives a tool's text, after "error: " if it failed.
func (c toolClient) call(ctx context.Context, tool string, input toolInput) string {
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: input})
	if err != nil {
		return "error: " + err.Error()
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

func (c toolClient) expect(t *testing.T, tool string, input toolInput, wanted ...string) string {
	t.Helper()
	text := c.call(world.Context(t), tool, input)
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Fatalf("%s gave %.400q, want %.80q in it", tool, text, want)
		}
	}
	return text
}

func TestToolsCarryMail(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	c := connectTools(t, w)
	listed, err := c.ListTools(world.Context(t), nil)
	must.Pass(t, err)
	if _, err := os.Stat(string(w.State)); err == nil || len(listed.Tools) != 8 {
		t.Fatalf("want eight tools and no daemon yet; got %d tools, and %v", len(listed.Tools), err)
	}
	if schemas := must.Get(json.Marshal(listed.Tools))(t); len(schemas) > 2600 {
		t.Errorf("the tools take %d bytes, which cost tokens in every session: %s", len(schemas), schemas)
	}
	c.expect(t, "read_messages", toolInput{}, "No unread mail")
	w.Must(t, "agent", "create", "worker")
	nextAsk := func() string {
		return world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "worker", "--wait")[0].ID
	}

	nulls := json.RawMessage(`{"id": null, "offset": null}`)
	if result, err := c.CallTool(world.Context(t), &mcp.CallToolParams{Name: "read_messages", Arguments: nulls}); err != nil || result.IsError {
		t.Errorf("arguments of null gave %+v: %v", result, err)
	}
	c.expect(t, "send_message", toolInput{To: "wroker", Message: "hi"}, "error: ", `did you mean "worker"`)
	id := messageID.FindString(c.expect(t, "send_message", toolInput{To: "worker", Message: "hi"}, "stored for worker"))
	nextAsk()
	c.expect(t, "message_status", toolInput{ID: id}, "delivered to worker")

	// A long body comes in parts that end between characters.
	w.Must(t, "message", "reply", id, "--as", "worker", strings.Repeat("語", 12000)+"END")
	long := messageID.FindString(c.expect(t, "read_messages", toolInput{}, `from="worker"`, "offset=32766"))
	c.expect(t, "read_messages", toolInput{ID: long, Offset: 32766}, ">\n"+strings.Repeat("語", 1078)+"END\n</mail")
	c.expect(t, "read_messages", toolInput{}, "No unread mail")
	c.expect(t, "send_message", toolInput{ReplyTo: long, Message: "thanks"}, "stored for worker")
	nextAsk()

	// An ask survives a restart, and its answer comes once.
	answered := make(chan string, 1)
	go func() { answered <- c.call(t.Context(), "ask_agent", toolInput{To: "worker", Message: "alive?"}) }()
	id = nextAsk()
	w.Must(t, "daemon", "restart")
	w.Must(t, "message", "reply", id, "--as", "worker", "still here")
	if text := <-answered; !strings.Contains(text, "re="+id+">\nstill here\n") {
		t.Fatalf("ask_agent gave %q", text)
	}
	c.expect(t, "read_messages", toolInput{}, "No unread mail")

	// The answer to an ask that ran out arrives as mail.
	c.expect(t, "ask_agent", toolInput{To: "worker", Message: "slow?", Seconds: 0.01}, "pending: ", "Mail cannot wake you")
	w.Must(t, "message", "reply", nextAsk(), "--as", "worker", "late")
	if mail := w.Must(t, "message", "inbox", "--wait"); !strings.Contains(mail, "late") {
		t.Errorf("the inbox has %q", mail)
	}
}

const greeting = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func TestACancelledAskGetsNoResponseAndItsAnswerArrivesAsMail(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "worker")
	cmd := w.Command(t.Context(), "supercode", "mcp")
	requests, err := cmd.StdinPipe()
	must.Pass(t, err)
	server := w.Background(cmd)
	_, err = fmt.Fprintln(requests, greeting+`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"ask_agent","arguments":{"to":"worker","message":"never mind"}}}`)
	must.Pass(t, err)
	ask := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "worker", "--wait")[0]
	_, err = fmt.Fprintln(requests, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`+"\n"+`{"jsonrpc":"2.0","id":3,"method":"ping"}`)
	must.Pass(t, err)
	must.Pass(t, server.Stdout.Await(world.Context(t), `"id":3`))
	w.Must(t, "message", "reply", ask.ID, "--as", "worker", "unwanted")
	if mail := w.Must(t, "message", "inbox", "--wait"); !strings.Contains(mail, "unwanted") {
		t.Errorf("the inbox has %q", mail)
	}
	requests.Close()
	if result := server.Wait(); result.Err() != nil || strings.Contains(result.Stdout, `"id":2`) {
		t.Error(result)
	}
}

func TestAResultThatIsNotWrittenLeavesMailUnread(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	self := world.MustJSON[bus.Peer](t, w, "whoami")
	// The result is larger than a pipe holds, so its write blocks until the reader leaves.
	for range 2 {
		w.Must(t, "message", "send", self.Name, strings.Repeat("\x01", 30_000))
	}
	server := w.Command(world.Context(t), "supercode", "mcp")
	requests, err := server.StdinPipe()
	must.Pass(t, err)
	results, err := server.StdoutPipe()
	must.Pass(t, err)
	must.Pass(t, server.Start())
	_, err = fmt.Fprintln(requests, greeting+`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"read_messages"}}`)
	must.Pass(t, err)
	_, err = io.ReadFull(results, make([]byte, 2000))
	must.Pass(t, err)
	results.Close()
	if server.Wait() == nil {
		t.Error("the server succeeded on a broken pipe")
	}
	if mail := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--wait"); len(mail) != 2 {
		t.Errorf("%d messages are unread, want 2", len(mail))
	}
}

func TestListAgentsPutsTheRepositoryFirst(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	tree := filepath.Join(w.Dir, "tree")
	must.Pass(t, os.Mkdir(filepath.Join(w.Workspace, ".git"), 0o700))
	must.Pass(t, os.MkdirAll(filepath.Join(tree, "src"), 0o700))
	must.Pass(t, os.WriteFile(filepath.Join(tree, ".git"), []byte("gitdir: "+w.Workspace+"/.git/worktrees/tree\n"), 0o600))
	for i := range 32 {
		w.Must(t, "agent", "create", fmt.Sprint("far-", i), "--cwd", w.Home)
	}
	w.Must(t, "agent", "create", "near", "--cwd", filepath.Join(tree, "src"), "--description", "Reviews changes")
	text := connectTools(t, w).expect(t, "list_agents", toolInput{}, "\n3 more are not listed.")
	if lines := strings.Split(text, "\n"); len(lines) != 32 || lines[1] != "near (mailbox): Reviews changes" {
		t.Error(text)
	}
}
