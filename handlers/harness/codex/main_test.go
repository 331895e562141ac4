package codex

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// The test binary is also a command and an MCP server for Codex to run.
func TestMain(m *testing.M) {
	proc.Guard()
	switch os.Args[len(os.Args)-1] {
	case "whoami":
		fmt.Println(whoami(nil))
	case "mcp":
		serveMCP()
	default:
		goleak.VerifyTestMain(m)
	}
	syscall.Exit(0)
}

func whoami(meta []byte) string {
	for ancestor := range proc.Ancestors() {
		if (Harness{}).Role(ancestor) != harness.Host {
			continue
		}
		if session := (Harness{}).Identify(ancestor, os.Getenv, meta); session != nil {
			return "I am " + session.ID + " of " + session.Home
		}
	}
	return "I am nobody"
}

// serveMCP has one tool that names its caller, one that asks for a colour, and one that gives so many bytes.
func serveMCP() {
	peer := &jsonrpc.Peer{Version: jsonrpc.Version, Send: func(message []byte) error {
		_, err := fmt.Printf("%s\n", message)
		return err
	}}
	peer.Handle = func(r jsonrpc.Request) {
		reply := func(result string) { _ = jsonrpc.Reply(peer, r.ID, json.RawMessage(result)) }
		say := func(text string) { reply(fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, text)) }
		params := harness.Parse[struct {
			Name, ProtocolVersion string
			Arguments             struct{ Bytes int }
			Meta                  json.RawMessage `json:"_meta"`
		}](r.Params)
		switch {
		case r.Method == "initialize":
			reply(fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{"tools":{}},"serverInfo":{"name":"lab","version":"1"}}`, params.ProtocolVersion))
		case r.Method == "tools/list":
			reply(`{"tools":[{"name":"whoami","inputSchema":{"type":"object"}},{"name":"pick","inputSchema":{"type":"object"}},{"name":"fill","inputSchema":{"type":"object"}}]}`)
		case params.Name == "whoami":
			say(whoami(params.Meta) + os.Getenv("SUFFIX"))
		case params.Name == "fill":
			say(strings.Repeat("x", params.Arguments.Bytes))
		case params.Name == "pick":
			form := json.RawMessage(`{"message":"Which colour?","requestedSchema":{"type":"object","properties":{"colour":{"type":"string"}}}}`)
			jsonrpc.Go(peer, "elicitation/create", form, func(result json.RawMessage, _ error) { say(string(result)) })
		case r.ID != nil:
			_ = jsonrpc.Refuse(peer, r.ID, jsonrpc.MethodNotFound, r.Method)
		}
	}
	_, _ = harness.Lines(os.Stdin, peer.Receive)
}

// lab is a real Codex in a world of its own.
type lab struct {
	*hosted.Session
	world *world.World
	spec  harness.Spec
	// offset is where the rollout ended when Seen was last emptied.
	offset int64
}

func newLab(t *testing.T, args ...string) *lab {
	w := world.ForTest(t, Name)
	l := &lab{world: w, spec: hosted.Spec(t, w)}
	l.spec.Agent.Args = args
	return l
}

func (l *lab) start(t *testing.T) *lab {
	t.Helper()
	l.Session = hosted.Start(t, Harness{}, l.spec)
	return l
}

// prompt begins a turn whose first step is reply.
func (l *lab) prompt(t *testing.T, reply model.Reply) {
	t.Helper()
	cue := model.Token()
	l.world.Model.Script(model.When(cue, reply))
	l.forget()
	l.Begin(t, cue)
}

func (l *lab) lastRequest() model.Request {
	requests := l.world.Model.Requests()
	return requests[len(requests)-1]
}

// wantTold ends the turn, whose last step must bring text to the model.
func (l *lab) wantTold(t *testing.T, text string) {
	t.Helper()
	l.End(t, bus.TurnCompleted)
	if got := l.lastRequest().Fresh().Text(); !strings.Contains(got, text) {
		t.Errorf("the model was told %q, want %q\n%s", got, text, l.Session)
	}
}

func (l *lab) config() string {
	return string(must.Have(os.ReadFile(l.world.Env[homeVariable] + "/config.toml")))
}
