package recipes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// TestThePagesOnAgents runs these pages in turn, since each uses agents that those before it have made.
func TestThePagesOnAgents(t *testing.T) {
	w := newWorld(t, "claude-code", "codex", "pi", "gemini")
	manual.Read(t, w, "docs/workers.md").Rest(t)
	w.Told(t, "Make Parse accept empty input.")
	w.Rests(t, "fixer")

	own := terminal.ClaudeForTest(t, w, terminal.Options{})
	w.Becomes(t, "claude-code-work", bus.SessionIdle)
	w.Must(t, "message", "ask", "claude-code-work", "Remember the port, 7422.")
	must.Pass(t, own.Close())
	w.Becomes(t, "claude-code-work", bus.SessionGone)
	manual.Read(t, w, "docs/agents.md").Rest(t)
	for name, harness := range map[string]string{"notes": "codex", "helper": "claude-code"} {
		if row := world.MustJSON[bus.Peer](t, w, "agent", "start", name); row.Harness != harness {
			t.Errorf("%s is %+v", name, row)
		}
	}

	if sent := manual.Read(t, w, "docs/cli.md").Rest(t); strings.Count(sent, "\n") != 5 {
		t.Errorf("a send to two, and one to the repository's three, gave:\n%s", sent)
	}
	must.Contain(t, "the output", manual.Read(t, w, "docs/harnesses.md").Rest(t), "created planner (acp)")
}

func TestTheFrontendPage(t *testing.T) {
	w := newWorld(t, "codex")
	w.Must(t, "agent", "create", "reviewer", "--harness", "codex")
	manual.Read(t, w, "docs/frontend.md").Rest(t)

	ctx, receipt := world.Context(t), world.MustJSON[bus.Endpoint](t, w, "agent", "endpoint", "reviewer")
	client, err := remote.NewClient(receipt.BaseURL, receipt.Token, "my-editor")
	must.Pass(t, err)
	stream, err := client.Events(ctx, nil)
	must.Pass(t, err)
	defer stream.Close()
	reply, err := remote.Call(ctx, client, protocol.Submit, protocol.Prompt{Prompt: "Is HEAD safe to ship?"})
	must.Pass(t, err)
	event, err := stream.Next()
	if err != nil || reply.Reply != verdict || event.Sequence == 0 {
		t.Errorf("the reply is %+v, and the first event %+v: %v", reply, event, err)
	}
}

func TestTheGoExampleOfTheBusPage(t *testing.T) {
	w := newWorld(t)
	w.Must(t, "agent", "create", "reviewer")
	w.Must(t, "message", "send", "reviewer", "The build is red.")
	access := world.MustJSON[bus.Access](t, w, "bus", "env")
	conn := must.Have(nats.Connect(access.URL, nats.UserInfo(access.User, access.Password)))
	defer conn.Close()
	ctx, prefix := world.Context(t), access.JetStreamPrefix

	js, err := jetstream.NewWithAPIPrefix(conn, prefix)
	must.Pass(t, err)
	mail, err := js.OrderedConsumer(ctx, "EVENTS", jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{"log.mail.reviewer.>"},
	})
	must.Pass(t, err)
	event, err := mail.Next()
	must.Pass(t, err)
	must.Contain(t, "the event", string(event.Data()), "The build is red.")
}

func TestTheLinksPage(t *testing.T) {
	hub, laptop := world.ForTest(t, "codex"), world.ForTest(t)
	hub.Model.Script(script)
	must.Pass(t, hub.Configure("machine = 'devbox'\n"))
	hub.Must(t, "agent", "create", "reviewer", "--harness", "codex")
	r := manual.Read(t, hub, "docs/links.md")
	r.Replace(":7422", "127.0.0.1:0")
	for line := range strings.Lines(r.Next(t)) {
		if words := strings.Fields(line); len(words) == 1 {
			r.Replace("TOKEN", words[0])
		}
	}
	r.World = laptop
	must.Contain(t, "the answer", r.Next(t), verdict)
}

func TestTheStoragePage(t *testing.T) {
	w := newWorld(t)
	w.Env["LEAKED_KEY"] = "sk-leaked-0123456789"
	w.Must(t, "agent", "create", "notes")
	w.Must(t, "message", "send", "notes", "The key is "+w.Env["LEAKED_KEY"])
	r := manual.Read(t, w, "docs/storage.md")
	r.Replace("m-5f0c1e9a7b3d4c2e8a6f1b0d", strings.Fields(w.Must(t, "message", "send", "notes", "The password is swordfish."))[0])
	r.Rest(t)
	if inbox := w.Must(t, "message", "inbox", "--as", "notes"); strings.Count(inbox, "[erased]") != 2 {
		t.Errorf("the restored inbox is:\n%s", inbox)
	}
}

func TestTheLaunchRecordsPage(t *testing.T) {
	const session = "0b0e7a52-6f0c-4c55-9d4e-3a1f5b7c9d20"
	w := newWorld(t, "claude-code")
	r := manual.Read(t, w, "docs/launch-records.md")
	r.Replace("uuidgen", "echo "+session) // not every system has it
	r.Replace(`"$id"'"`, session+`'"`)
	r.Next(t)
	w.Told(t, "Audit the dependencies.")
	w.Peer(t, "auditor", func(p bus.Peer) bool { return p.SessionID == session })
	r.Next(t)
}

func TestTheSetupPage(t *testing.T) {
	w := newWorld(t, "claude-code")
	// Doctor starts every harness in PATH, and one is enough here.
	claude, alone := must.Have(world.Program("claude-code")), t.TempDir()
	must.Pass(t, os.Symlink(claude, alone+"/claude"))
	w.Env["PATH"] = strings.Replace(w.Env["PATH"], filepath.Dir(claude), alone, 1)
	output := manual.Read(t, w, "docs/setup.md").Rest(t)
	for _, want := range []string{"would be connected", "registered and pre-approved", "claude-code: disconnected"} {
		must.Contain(t, "the output", output, want)
	}
}

func TestCodexTakesTheRegistrationOfTheMCPPage(t *testing.T) {
	w := world.ForTest(t, "codex")
	must.Pass(t, os.WriteFile(w.Env["CODEX_HOME"]+"/config.toml", []byte(manual.Blocks(t, "docs/mcp.md", "toml")[0]), 0o600))
	server := manual.Start(w, manual.Example{Script: "codex mcp get supercode --json"}).Wait()
	must.Contain(t, "Codex's view of the server", server.String(), `"SUPERCODE_HOME": "/srv/supercode"`)
}

func TestTheWebPage(t *testing.T) {
	w := world.ForTest(t)
	r := manual.Read(t, w, "docs/web.md")
	must.Contain(t, "the link", r.Next(t), "http://127.0.0.1:")
	r.LeaveOut(t, "tailscale") // it needs an account and a network
	must.Pass(t, w.Configure(manual.Blocks(t, "docs/web.md", "toml")[0]))
	r.Replace("8484", "127.0.0.1:0")
	r.Replace("qrencode -t ansiutf8", "cat")
	must.Contain(t, "the link", r.Next(t), "https://desk.example.ts.net/#")
	r.LeaveOut(t, "go test") // it is a test already
}
