package provider

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/remote"
	"supercode/scripts/lab/world"
)

func TestTenantsAndKeys(t *testing.T) {
	t.Parallel()
	s := newStage(t, "harness = 'codex'\nrecap_timeout = '50ms'\n", "codex")
	s.summarize(model.Reply{Hold: make(chan struct{})})
	s.Must(t, "agent", "create", "private", "--harness", "codex")
	if _, err := os.Stat(s.State.Path("ports", "provider")); err == nil {
		t.Error("it listened before the first key")
	}
	s.Env["OPENAI_OF_ALPHA"] = "alpha's own"
	alpha := s.key(t, "alpha")
	delete(s.Env, "OPENAI_OF_ALPHA")
	beta := s.key(t, "beta")
	must.Contain(t, "the warning", s.Run("provider", "key", "create", "ALPHA").Stderr, "can run commands")

	// Each has a Planner, which outlives the agent that shared its variables.
	for _, a := range []*app{&alpha, &beta} {
		made := a.call(t, "agent.create", remote.Params{Name: "Planner", Description: "plans"}).Agent
		same(t, "the deletion", a.call(t, "agent.delete", remote.Params{AgentID: a.agent}).Deleted, true)
		same(t, "the list", a.call(t, "agent.list", remote.Params{}).Agents, []remote.Agent{{ID: made.ID, Name: "Planner", Description: "plans"}})
		a.refused(t, "not_found", "agent.send", a.say("to the deleted"))
		a.agent = made.ID
	}
	pause := make(chan struct{})
	text := s.Model.Cue(model.Reply{Shell: "echo $OPENAI_OF_ALPHA; pwd"}, model.Reply{Text: "Alpha's secret.", Pause: pause})
	stream := alpha.open(t, alpha.say(text))
	until(t, stream, "text_delta")
	must.Contain(t, "the agent's variables and directory", stream.Events.Last("tool_end").Output, "alpha's own\n"+s.Home+"/supercode-agents/"+alpha.agent)

	for method, code := range map[string]string{
		"agent.send": "not_found", "agent.history": "not_found", "agent.recap": "not_found", "agent.rename": "invalid_request", "agent.delete": "invalid_request",
	} {
		params := beta.say(text)
		params.Name, params.AgentID = "Mine", "nobody"
		unknown := beta.refused(t, code, method, params)
		for _, params.AgentID = range []string{alpha.agent, strings.ToUpper(alpha.agent), "private", "Planner", "owner"} {
			same(t, "the refusal", beta.refused(t, code, method, params), strings.Replace(unknown, "nobody", params.AgentID, 1))
		}
	}
	beta.refused(t, "not_found", "agent.send", beta.answer(text, "yes"))
	beta.call(t, "turn.cancel", remote.Params{TurnID: text})
	same(t, "beta's turn of the same id", beta.turn(t, beta.say(text), "turn_cancelled").Kinds(), "turn_cancelled")
	same(t, "beta's history", beta.history(t), remote.Events{})
	if result := s.Run("provider", "key", "create", "beta", "--agent", "Planner"); result.Code != 2 {
		t.Errorf("giving beta an agent of alpha's: %v", result)
	}
	close(pause)
	same(t, "a recap whose call is slow", ends(t, stream, "turn_completed").Last("recap_end").Recap, "Alpha's secret.")
	same(t, "beta's recap", beta.call(t, "agent.recap", remote.Params{AgentID: beta.agent}), remote.Result{AgentID: beta.agent})

	asSession := s.Model.Cue(model.Reply{Guarded: "supercode provider key create mine; supercode provider list; supercode provider revoke beta"})
	alpha.turn(t, alpha.say(asSession), "turn_input_required")
	output := alpha.turn(t, alpha.answer(asSession, "ok"), "turn_completed").Last("tool_end").Output
	same(t, "the refusals of a session in "+output, strings.Count(output, "only the owner"), 3)

	// A restart ends a stream properly, and keeps the port and the keys.
	held := s.Model.Cue(model.Reply{Text: "Never all", Pause: make(chan struct{})})
	stream = alpha.open(t, alpha.say(held))
	until(t, stream, "text_delta")
	s.Model.Script(func(model.Request) model.Reply { return model.Reply{Hold: make(chan struct{})} })
	s.Must(t, "daemon", "restart", "--force")
	must.Contain(t, "the failure", ends(t, stream, "turn_failed").Last("turn_failed").Error.Message, "stopping")
	stream = alpha.open(t, alpha.say(held))
	alpha.call(t, "turn.cancel", remote.Params{TurnID: held})
	ends(t, stream, "turn_cancelled")

	stream = alpha.open(t, alpha.say(s.Model.Cue()))
	until(t, stream, "turn_started")
	s.Must(t, "provider", "key", "revoke", alpha.ID)
	same(t, "the code", ends(t, stream, "turn_failed").Last("turn_failed").Error.Code, "unauthenticated")
	alpha.refused(t, "unauthenticated", "agent.list", remote.Params{})
	same(t, "the keys left", len(world.MustJSON[[]bus.Key](t, s.World, "provider", "key", "list")), 2)
	s.nowhere(t, beta.Key)
	s.Must(t, "provider", "revoke", "Alpha")
	s.Must(t, "provider", "revoke", beta.Key)
	if conn, err := net.Dial("tcp", strings.TrimPrefix(beta.URL, "http://")); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("with no key left, the port gave %v, %v", conn, err)
	}
}

// nowhere checks that no file of the daemon's holds a secret.
func (s *stage) nowhere(t *testing.T, secret string) {
	t.Helper()
	must.Pass(t, filepath.WalkDir(string(s.State), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(secret)) {
				t.Errorf("%s holds the key", path)
			}
		}
		return nil
	}))
	info, err := os.Stat(s.State.Path("provider.json"))
	must.Pass(t, err)
	same(t, "the mode of the keys' file", info.Mode(), 0o600)
}

func TestRequestsAndNames(t *testing.T) {
	t.Parallel()
	s := newStage(t, "")
	root, broken := s.Dir+"/agents", s.Dir+"/broken"
	s.configure(t, "workspace_root = '"+root+"'\n")
	must.Pass(t, os.Mkdir(broken, 0o700))
	must.Pass(t, os.WriteFile(broken+"/claude", []byte("#!/bin/sh\necho 'out of cheese' >&2\nexit 7\n"), 0o700))
	a := s.key(t, "phone", "--env", "PATH="+broken)
	must.Contain(t, "the failure", a.turn(t, a.say("hello"), "turn_failed").Last("turn_failed").Error.Message, "out of cheese")

	send := `{"method":"agent.send","params":{"agentId":"` + a.agent + `",`
	for body, want := range map[string]string{
		`{"jsonrpc":"2.0","id":7,"method":"agent.list","params":{"limit":"x"},"more":1}`: `"id":7,"result"`,
		"\ufeff" + `{"id":"x","method":"turn.cancel","params":{"turnId":"u"}}`:           `"id":"x","result":{"cancelled":true}`,

		`{"method":"turn.cancel"}`:      `"invalid_request","message":"turnId`,
		`{"id":8,"method":"agent.fly"}`: `"id":8,"error":{"code":"unsupported"`,
		`{"method":`:                    `"id":null,"error":{"code":"invalid_request"`,
		`[]`:                            `"invalid_request"`,

		send + `"message":{"text":"hi"}}}`:                  `"invalid_request","message":"turnId`,
		send + `"turnId":"t","message":{"text":" \n"}}}`:    `"invalid_request","message":"message.text`,
		send + `"turnId":"t","message":"hi"}}`:              `"invalid_request","message":"message must be an object`,
		send + "\"turnId\":\"t\",\"message\":\"caf\xe9\"}}": `not UTF-8`,
		strings.Repeat(" ", bus.MaxHTTPRequest+1):           `over the limit of 32 MiB`,
	} {
		response, err := a.Post(world.Context(t), strings.NewReader(body))
		must.Pass(t, err)
		reply, err := io.ReadAll(response.Body)
		must.Pass(t, errors.Join(err, response.Body.Close()))
		must.Contain(t, "the reply", response.Status+string(reply), "200 OK{")
		must.Contain(t, "the reply", string(reply), want)
	}
	for _, where := range [][2]string{{http.MethodGet, "/"}, {http.MethodPut, "/"}, {http.MethodPost, "/rpc"}} {
		request, err := http.NewRequest(where[0], a.URL+where[1], nil)
		must.Pass(t, err)
		response, err := http.DefaultClient.Do(request)
		must.Pass(t, err)
		response.Body.Close()
		same(t, "the status", response.StatusCode, http.StatusNotFound)
	}
	for _, key := range []string{"", a.Key + "0"} {
		app{Client: remote.Client{URL: a.URL, Key: key}}.refused(t, "unauthenticated", "agent.list", remote.Params{})
	}
	a.refused(t, "invalid_request", "agent.history", remote.Params{AgentID: a.agent, Limit: 1, Before: "yesterday"})
	a.refused(t, "invalid_request", "agent.send", a.answer("hello", "yes"))
	a.refused(t, "invalid_request", "agent.delete", remote.Params{AgentID: a.agent})

	names := []string{"Assistant", "助手", "Помощник", "../../etc", "a/b", "..", "supercode", "Café", strings.Repeat("é", 64)}
	for _, name := range names[1:] {
		made := a.call(t, "agent.create", remote.Params{Name: " " + name + "\n"})
		same(t, "the name", made.Name, name)
		a.agent = made.ID
	}
	for _, name := range []string{"", "  ", "assistant", "CAFE\u0301", "a@b", "a\nb", strings.Repeat("x", 65)} {
		must.Contain(t, "the refusal", a.refused(t, "invalid_request", "agent.create", remote.Params{Name: name}), "name")
		must.Contain(t, "the refusal", a.refused(t, "invalid_request", "agent.rename", remote.Params{AgentID: a.agent, Name: name}), "name")
	}
	same(t, "the renamed agent", a.call(t, "agent.rename", remote.Params{AgentID: a.agent, Name: "מסייע"}).Agent, remote.Agent{ID: a.agent, Name: "מסייע"})
	peers := world.MustJSON[[]bus.Peer](t, s.World, "agent", "list")
	if !slices.ContainsFunc(peers, func(p bus.Peer) bool {
		return p.Name == "מסייע" && p.Harness == "claude-code" && p.Cwd == root+"/"+a.agent
	}) {
		t.Errorf("the owner sees %+v", peers)
	}
	a.refused(t, "invalid_request", "agent.send", a.say("hello")) // that was another agent's turnId
	for _, p := range peers {
		s.Must(t, "agent", "delete", p.Address)
	}
	dirs, err := os.ReadDir(root)
	must.Pass(t, err)
	same(t, "the directories that are kept", len(dirs), len(names))
	same(t, "the agents of a tenant that lost them all", len(a.call(t, "agent.list", remote.Params{}).Agents), 1)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	s := newStage(t, "")
	s.Must(t, "who")
	for settings, name := range map[string]string{
		"listen = '192.0.2.1:8787'":          "provider.tls_cert",
		"listen = '8787'":                    "provider.listen",
		"tls_cert = 'a.pem'":                 "provider.tls_key",
		"tls_cert = 'a.pem'\ntls_key = 'b'":  "provider.tls_cert",
		"recap = 'off'":                      "provider.recap",
		"recap_timeout = 15":                 "recap_timeout",
		"harness = 'clod'":                   "provider.harness",
		"workspace_root = 'somewhere/below'": "provider.workspace_root",
	} {
		s.configure(t, settings)
		if result := s.Run("provider", "key", "create", "phone"); result.Code != 2 || !strings.Contains(result.Stderr, name) {
			t.Errorf("with %s: %v", settings, result)
		}
	}

	// The standard library's test server lends its certificate, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must.Pass(t, err)
	must.Pass(t, os.WriteFile(s.State.Path("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	must.Pass(t, os.WriteFile(s.Home+"/key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	s.configure(t, "tls_cert = 'cert.pem'\ntls_key = '~/key.pem'\n")
	a := app{Client: world.MustJSON[remote.Client](t, s.World, "provider", "key", "create", "phone")}
	a.HTTP = lender.Client()
	must.Contain(t, "the URL", a.URL, "https://127.0.0.1:")
	a.agent = a.call(t, "agent.list", remote.Params{}).Agents[0].ID
	a.call(t, "turn.cancel", remote.Params{TurnID: "hello"})
	a.turn(t, a.say("hello"), "turn_cancelled")
	a.URL = strings.Replace(a.URL, "https", "http", 1)
	if _, err := a.Call(world.Context(t), "agent.list", remote.Params{}); err == nil {
		t.Error("it also answers in the clear")
	}

	must.Pass(t, os.Remove(s.Home+"/key.pem"))
	s.Must(t, "daemon", "restart")
	must.Contain(t, "the list", s.Run("provider", "key", "list").Stderr, "provider.tls_key")
}
