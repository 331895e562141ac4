package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"supercode/bus"
	"supercode/bus/sys/filewatch"
	"supercode/bus/sys/home"
	"supercode/handlers/harness/claude/peer"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// tray is a Handler with room for one send.
type tray struct {
	mu     sync.Mutex
	queued peer.Call
	err    error
	filed  chan peer.Inbound
}

func newTray() *tray { return &tray{filed: make(chan peer.Inbound, 100)} }

func (d *tray) put(call peer.Call, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queued, d.err = call, err
}

func (d *tray) Take(context.Context) (call peer.Call, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	call, d.queued = d.queued, peer.Call{}
	return call, d.err
}

func (d *tray) File(_ context.Context, inbound peer.Inbound) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.filed <- inbound
	return d.err
}

func serve(t *testing.T, dir home.Dir) (e *Endpoint, stop func()) {
	t.Helper()
	e, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- e.Serve(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return e, stop
}

func exchange(t *testing.T, e *Endpoint, method, path, key string, body io.Reader) (int, string) {
	t.Helper()
	r, w := httptest.NewRequest(method, path, body), httptest.NewRecorder()
	r.Header.Set("X-Api-Key", key)
	e.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func post[Reply any](t *testing.T, e *Endpoint, path, key, body string) (reply Reply) {
	t.Helper()
	status, text := exchange(t, e, http.MethodPost, path, key, strings.NewReader(body))
	if err := json.Unmarshal([]byte(text), &reply); err != nil || status != http.StatusOK {
		t.Fatalf("%s gave %d %s (%v)", path, status, text, err)
	}
	return reply
}

const (
	turnBody  = `{"model":"m","tools":[{"name":"SendMessage"}],"messages":[{"role":"user","content":"relay"},{"role":"system","content":[]}]}`
	awkward   = "  <b> & \"q\" \\u0041 \\n `x` $(y)\t\r\n\x00\x1b[0m é 🙂 \u2028\n"
	recipient = "uds:/run/cc-socks/1.sock"
)

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

func TestErrorsHaveTheAPIsShape(t *testing.T) {
	e, _ := serve(t, home.Dir(t.TempDir()))
	handler := newTray()
	key, _ := e.Admit(handler)
	revoked, revoke := e.Admit(handler)
	revoke()
	handler.put(peer.Call{}, errors.New("the store is closed"))
	for _, c := range []struct {
		method, path, key string
		body              io.Reader
		status            int
		kind              string
	}{
		{"POST", "/v1/messages", "", strings.NewReader(turnBody), 401, "authentication_error"},
		{"POST", "/v1/messages", revoked, strings.NewReader(turnBody), 401, "authentication_error"},
		{"POST", "/v1/messages/count_tokens", "abc", strings.NewReader(turnBody), 401, "authentication_error"},
		{"POST", "/hook", "abc", strings.NewReader("{}"), 401, "authentication_error"},
		{"GET", "/v1/messages", key, nil, 404, "not_found_error"},
		{"POST", "/v1/models", key, nil, 404, "not_found_error"},
		{"GET", "/api/hello", "", nil, 404, "not_found_error"},
		{"POST", "/v1/messages", key, strings.NewReader(`{"messages":`), 400, "invalid_request_error"},
		{"POST", "/v1/messages", key, strings.NewReader(`{"messages":7}`), 400, "invalid_request_error"},
		{"POST", "/v1/messages", key, strings.NewReader("null"), 400, "invalid_request_error"},
		{"POST", "/v1/messages/count_tokens", key, nil, 400, "invalid_request_error"},
		{"POST", "/hook", key, strings.NewReader(`{"tool_input":{"to":7}}`), 400, "invalid_request_error"},
		{"POST", "/v1/messages", key, zeros{}, 413, "request_too_large"},
		{"POST", "/v1/messages", key, strings.NewReader(turnBody), 500, "api_error"},
	} {
		status, text := exchange(t, e, c.method, c.path, c.key, c.body)
		var failure struct {
			Type  string
			Error apiError
		}
		err := json.Unmarshal([]byte(text), &failure)
		if err != nil || status != c.status || failure.Type != "error" || failure.Error.Type != c.kind || failure.Error.Message == "" {
			t.Errorf("%s %s gave %d %s, want %d %s", c.method, c.path, status, text, c.status, c.kind)
		}
	}
}

func TestASendIsHandedOutOnceToItsOwnRelay(t *testing.T) {
	e, _ := serve(t, home.Dir(t.TempDir()))
	handler := newTray()
	key, _ := e.Admit(handler)
	other, _ := e.Admit(newTray())
	want := peer.Call{To: recipient, Message: awkward}
	handler.put(want, nil)
	idle := func(what, key, body string) {
		t.Helper()
		got := post[message](t, e, "/v1/messages?beta=true", key, body)
		if len(got.Content) != 1 || got.Content[0].Text == nil || *got.Content[0].Text != "relay, not the session's status" || *got.StopReason != "end_turn" {
			t.Errorf("%s got %+v", what, got)
		}
	}
	idle("another relay", other, turnBody)
	idle("a request without tools", key, `{"messages":[]}`)
	if got := post[usage](t, e, "/v1/messages/count_tokens", key, turnBody); got.Input < 1 {
		t.Errorf("count_tokens gave %+v", got)
	}

	got := post[message](t, e, "/prefix/v1/messages", key, turnBody)
	var call peer.Call
	if err := json.Unmarshal(got.Content[0].Input, &call); err != nil || call != want || got.Content[0].Name != "SendMessage" || *got.StopReason != "tool_use" {
		t.Errorf("the send turn got %+v with %q (%v)", got, call, err)
	}
	idle("the next turn", key, turnBody)
}

func TestAStreamHasTheAPIsEvents(t *testing.T) {
	e, _ := serve(t, home.Dir(t.TempDir()))
	key, _ := e.Admit(newTray())
	_, text := exchange(t, e, "POST", "/v1/messages", key, strings.NewReader(`{"stream":true,"messages":[]}`))
	_, rest, _ := strings.Cut(text, `"role":`)
	want := `"assistant","model":"","content":[],"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":0,"output_tokens":0}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"relay, not the session's status"}}

event: content_block_stop
data: {"type":"content_block_stop","index":0}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":0,"output_tokens":0}}

event: message_stop
data: {"type":"message_stop"}

`
	if diff := cmp.Diff(want, rest); diff != "" || !strings.HasPrefix(text, "event: message_start\n") {
		t.Error(text, diff)
	}
}

func TestTheGatePassesOnlyTheQueuedPairOnce(t *testing.T) {
	e, _ := serve(t, home.Dir(t.TempDir()))
	handler := newTray()
	key, _ := e.Admit(handler)
	other, _ := e.Admit(newTray())
	queued := peer.Hook{Event: peer.ToolHook, Tool: peer.Tool, Input: peer.Call{To: recipient, Message: awkward}}
	check := func(what, key string, hook peer.Hook, want string) {
		t.Helper()
		body, _ := bus.Encode(hook)
		if got := post[peer.Verdict](t, e, "/hook", key, string(body)); got.Tool.Decision != want {
			t.Errorf("%s: got %+v, want %q", what, got, want)
		}
	}
	check("an empty call", key, peer.Hook{Event: peer.ToolHook, Tool: peer.Tool}, "deny")
	handler.put(queued.Input, nil)
	check("before it is handed out", key, queued, "deny")
	post[message](t, e, "/v1/messages", key, turnBody)
	for what, change := range map[string]func(*peer.Hook){
		"another tool":      func(h *peer.Hook) { h.Tool = "Bash" },
		"another event":     func(h *peer.Hook) { h.Event = "" },
		"another recipient": func(h *peer.Hook) { h.Input.To += "x" },
		"another text":      func(h *peer.Hook) { h.Input.Message = strings.TrimSpace(awkward) },
	} {
		hook := queued
		change(&hook)
		check(what, key, hook, "deny")
	}
	check("another relay", other, queued, "deny")
	check("the queued pair", key, queued, "")
	check("the same again", key, queued, "deny")
}

func TestOnlyTheCueReachesTheModel(t *testing.T) {
	e, _ := serve(t, home.Dir(t.TempDir()))
	handler := newTray()
	key, _ := e.Admit(handler)
	handler.put(peer.Call{}, errors.New("the disk is full"))
	for prompt, want := range map[string]string{
		peer.Cue: "", "anything else": "block", "<cross-session-message from=\"uds:/1.sock\">\nrelay\n</cross-session-message>": "block",
	} {
		body, _ := bus.Encode(peer.Hook{Event: peer.PromptHook, Prompt: prompt})
		if got := post[peer.Verdict](t, e, "/hook", key, string(body)); got.Decision != want {
			t.Errorf("%q got %+v", prompt, got)
		}
	}
}

func TestThePortIsBoundAgainOrReplaced(t *testing.T) {
	dir := home.Dir(t.TempDir())
	recorded := func() string {
		t.Helper()
		var record struct{ Port int }
		text, err := os.ReadFile(dir.Path("relay-endpoint.json"))
		if err := errors.Join(err, json.Unmarshal(text, &record)); err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint("http://127.0.0.1:", record.Port)
	}
	first, stop := serve(t, dir)
	response, err := http.Post(recorded()+"/v1/messages", "", nil)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusUnauthorized {
		t.Fatalf("the recorded port gave %v, %v", response, err)
	}
	stop()
	second, stop := serve(t, dir)
	if second.URL != first.URL {
		t.Errorf("a restart moved from %s to %s", first.URL, second.URL)
	}
	stop()

	squatter, err := net.Listen("tcp", strings.TrimPrefix(first.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	third, stop := serve(t, dir)
	if third.URL == first.URL || third.URL != recorded() {
		t.Errorf("with %s taken, it listens on %s and records %s", first.URL, third.URL, recorded())
	}
	stop()
	for _, damage := range []string{"{", `{"port": 70000}`} {
		if err := os.WriteFile(dir.Path("relay-endpoint.json"), []byte(damage), 0o600); err != nil {
			t.Fatal(err)
		}
		e, stop := serve(t, dir)
		if e.URL != recorded() {
			t.Errorf("after %s, it listens on %s and records %s", damage, e.URL, recorded())
		}
		stop()
	}
}

func TestTheRecordOfThePortIsPutRight(t *testing.T) {
	dir := home.Dir(t.TempDir())
	serve(t, dir)
	path := dir.Path(endpointFile)
	want := string(must.Get(os.ReadFile(path))(t))
	for name, spoil := range map[string]func() error{
		"removed":     func() error { return os.Remove(path) },
		"overwritten": func() error { return os.WriteFile(path, []byte(`{"port": 1}`), 0o600) },
		"replaced":    func() error { return home.WriteFile(path, []byte("{")) },
	} {
		must.Pass(t, spoil())
		err := filewatch.Until(world.Context(t), string(dir), func() (bool, error) {
			text, _ := os.ReadFile(path)
			return string(text) == want, nil
		})
		if err != nil {
			t.Fatalf("it stays %s: %v", name, err)
		}
	}
}

func TestASlowClientIsCutOff(t *testing.T) {
	t.Parallel()
	e, _ := serve(t, home.Dir(t.TempDir()))
	conn, err := net.Dial("tcp", strings.TrimPrefix(e.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "POST /v1/messages HTTP/1.1\r\n")
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(conn); err != nil {
		t.Errorf("the connection was not closed: %v", err)
	}
}

func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{turnBody, `{"stream":true}`, "null", `{"hook_event_name":"PreToolUse","tool_name":"SendMessage","tool_input":{}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		e := &Endpoint{clients: map[[32]byte]*endpointClient{}}
		key, _ := e.Admit(newTray())
		if status, text := exchange(t, e, "POST", "/v1/messages", key, strings.NewReader(body)); status != 400 && !strings.Contains(text, idleLine) {
			t.Errorf("with nothing queued, %q got %d %s", body, status, text)
		}
		var hook peer.Hook
		_ = json.Unmarshal([]byte(body), &hook)
		if _, text := exchange(t, e, "POST", "/hook", key, strings.NewReader(body)); text == "{}\n" && hook.Prompt != peer.Cue {
			t.Errorf("with nothing queued, the hook passed %q", body)
		}
	})
}
