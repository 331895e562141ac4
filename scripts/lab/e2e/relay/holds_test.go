package relay

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness/claude/peer"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func writeSettings(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Bypass mode holds mail in the same way, but Claude Code refuses that mode to root.
func TestAHoldIsReported(t *testing.T) {
	t.Parallel()
	o := newOffice(t, "claude-code")
	inbound := func(policy string) {
		writeSettings(t, o.Getenv("CLAUDE_CONFIG_DIR")+"/settings.json", `{"permissions":{"defaultMode":"default"},"crossSessionInbound":"`+policy+`"}`)
	}
	told := func(id, text string) {
		t.Helper()
		for _, m := range world.MustJSON[[]bus.Message](t, o.World, "message", "inbox") {
			if m.InReplyTo == id && strings.Contains(m.Body, text) {
				return
			}
		}
		t.Errorf("the sender was not told that %s %s", id, text)
	}
	hold := func(to, text string) string {
		t.Helper()
		result := o.Run("message", "send", to, text, "--json")
		sent, err := world.Decode[bus.Progress](result)
		if err != nil || result.Code != 4 || sent.State != bus.Held {
			t.Fatalf("%v: %s", err, result)
		}
		told(sent.ID, "is held")
		return sent.ID
	}
	inbound("hold")
	o.open(t, "reviewer")
	leaver, crasher := o.open(t, "leaver"), o.open(t, "crasher")
	o.open(t, "hermit", "--settings", `{"crossSessionInbound":"refuse"}`)

	// This one is long enough to make the relay clear its history while it waits for the notices.
	late, lost, never := model.Token(), model.Token(), model.Token()
	released := hold("reviewer", late+strings.Repeat(" long", 6000))
	expired := hold("leaver", never+strings.Repeat(" long", 6000))
	returned := hold("crasher", lost)
	if result := o.Run("message", "release", released); result.Code != 2 {
		t.Errorf("the owner lifted the recipient's own hold: %s", result)
	}

	result := o.Run("message", "send", "hermit", never, "--json")
	refused, _ := world.Decode[bus.Progress](result)
	if result.Code != 5 || refused.State != bus.MailFailed {
		t.Fatalf("a refusal is reported as %s", result)
	}
	told(refused.ID, "refused")

	leaver.MustSubmit(t, "/exit")
	if report := o.Reaches(t, expired, bus.MailFailed); !strings.HasPrefix(report.Body, never) {
		t.Errorf("the text of an expired hold is %.100q", report.Body)
	}
	told(expired, "expired")

	if err := crasher.Kill(); err != nil {
		t.Fatal(err)
	}
	o.Reaches(t, returned, bus.Stored)

	o.NeverTold(t, late)
	inbound("accept")
	o.Told(t, late)
	receipts(t, o.Reaches(t, released, bus.Delivered), bus.Stored, bus.Handed, bus.Held, bus.Handed, bus.Delivered)
	o.NeverTold(t, never)
}

func TestDroppedMailGoesAgainInOrder(t *testing.T) {
	t.Parallel()
	d := desk{office: newOffice(t, "claude-code")}
	d.reviewer = d.open(t, "reviewer")
	gate := hosted.NewGate(t, d.World)
	d.reviewer.MustSubmit(t, d.Model.CueOnce(runs(gate.Command)))
	gate.Reached(t)
	// Scripts may post to a session's socket, and so fill its inbox behind supercode's back.
	inbox, err := net.Dial("unix", d.socket(d.reviewer.Process))
	if err != nil {
		t.Fatal(err)
	}
	for i := range peer.MaxUnread {
		fmt.Fprintf(inbox, `{"type":"user","from":"uds:%s/script%d.sock","message":{"role":"user","content":"filler %[2]d"}}`+"\n", d.Dir, i)
	}
	inbox.Close()

	texts := []string{model.Token(), model.Token(), model.Token()}
	first := d.post(t, "reviewer", texts[0])
	d.post(t, "reviewer", texts[1])
	if report := d.Reaches(t, first.ID, bus.Stored); !strings.Contains(report.Reason, "dropped") {
		t.Errorf("the sender is told %q", report.Reason)
	}
	gate.Release(t)
	d.Told(t, "filler 0")
	d.post(t, "reviewer", texts[2])
	d.inOrder(t, texts)
}

func TestTheUsersSettingsAndProxyDoNotDivertARelay(t *testing.T) {
	t.Parallel()
	o := newOffice(t, "claude-code")
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a request went elsewhere: %s %s", r.Method, r.URL)
	}))
	defer elsewhere.Close()
	// The session's own arguments keep it on the scripted model.
	o.open(t, "reviewer", "--setting-sources", "", "--permission-mode", "manual")
	if err := o.StopDaemon(); err != nil {
		t.Fatal(err)
	}

	marker := o.Dir + "/hook-ran"
	settings := fmt.Sprintf(`{"apiKeyHelper": "touch %[2]s; echo key", "disableAllHooks": true, "permissions": {"deny": ["SendMessage"]},
		"env": {"ANTHROPIC_BASE_URL": %[1]q, "HTTP_PROXY": %[1]q, "NO_PROXY": "", "ANTHROPIC_AUTH_TOKEN": "lab"}}`, elsewhere.URL, marker)
	writeSettings(t, o.Getenv("CLAUDE_CONFIG_DIR")+"/settings.json", settings)
	for _, name := range []string{"ANTHROPIC_BASE_URL", "HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "ALL_PROXY"} {
		o.Env[name] = elsewhere.URL
	}
	// Nor does the daemon's shell know where Claude Code is.
	path := o.Env["PATH"]
	o.Env["NO_PROXY"], o.Env["PATH"] = "", "/nowhere"
	o.Must(t, "who")
	o.Env["PATH"] = path

	question := o.Model.CueOnce(sendsBack("here"))
	if got := world.MustJSON[bus.Progress](t, o.World, "message", "ask", "reviewer", question); got.Answer != "here" {
		t.Errorf("the ask gave %+v", got)
	}
	session := o.Told(t, question).Session
	for _, r := range o.Model.Requests() {
		if r.Session != session {
			t.Errorf("a request of another process reached the model: %+v", r)
		}
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("the relay ran the user's apiKeyHelper")
	}
}
