package setup

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

func (r room) open(options terminal.Options) *terminal.Terminal {
	return terminal.ForTest(r.T, r.World, options, "supercode", "open", "worker")
}

func (r room) openIsRefused(why string) {
	r.Helper()
	term := terminal.ForTest(r.T, r.World, terminal.Options{}, "sh", "-c", "supercode open worker; echo status $?; read line")
	r.shows(term.MustShow(r.T, "status "), why, "status 2")
}

func (r room) ask(word string) {
	r.Helper()
	r.shows(r.must("message", "ask", "worker", "say-"+word, "--timeout", "60s"), "said-"+word)
	r.Peer(r.T, "worker", isIdle)
}

func isIdle(p bus.Peer) bool { return p.State == bus.SessionIdle }

func (r room) say(term *terminal.Terminal, word string) {
	r.Helper()
	term.MustSubmit(r.T, "say-"+word)
	term.MustShow(r.T, "said-"+word)
	r.Peer(r.T, "worker", isIdle)
}

// historyHas checks that the provider API's history has each exchange once, and in this order.
func (r room) historyHas(words ...string) {
	r.Helper()
	key := world.MustJSON[struct{ URL, Key string }](r.T, r.World, "provider", "key", "create", "app", "--agent", "worker")
	request, err := http.NewRequestWithContext(world.Context(r.T), http.MethodPost, key.URL, strings.NewReader(
		`{"jsonrpc": "2.0", "id": 1, "method": "agent.history", "params": {"agentId": "worker", "limit": 500}}`))
	must.Pass(r.T, err)
	request.Header.Set("Authorization", "Bearer "+key.Key)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must.Pass(r.T, err)
	defer response.Body.Close()
	var body json.RawMessage
	must.Pass(r.T, json.NewDecoder(response.Body).Decode(&body))
	var reply struct {
		Result struct{ Events []struct{ Text string } }
	}
	must.Pass(r.T, json.Unmarshal(body, &reply))
	history, at := fmt.Sprint(reply.Result.Events), 0
	for _, word := range words {
		for _, text := range []string{"say-" + word, "said-" + word} {
			if strings.Count(history, text) != 1 || strings.Index(history, text) < at {
				r.Fatalf("%s is not there once, in its place: %s", text, body)
			}
			at = strings.Index(history, text)
		}
	}
}

// begin makes worker, and shows that it cannot be opened during a turn, or without a terminal.
func (r room) begin(harness string) {
	r.must("agent", "create", "worker", "--harness", harness)
	r.ask("hosted")
	r.shows(r.exits(2, "open", "worker"), "needs a terminal")
	r.must("message", "send", "worker", "hold-on")
	r.Shown(r.T, "hold-on")
	r.openIsRefused("worker is in a turn")
	close(r.held)
	r.Peer(r.T, "worker", isIdle)
}

func TestOpenClaude(t *testing.T) {
	r := newRoom(t, "claude-code")
	r.begin("claude-code")
	first := r.Peer(r.T, "worker", isIdle)
	term := r.open(terminal.Options{Env: map[string]string{"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}})
	term.MustShow(t, "said-hosted")
	if now := r.Peer(r.T, "worker", func(p bus.Peer) bool { return p.Door == bus.RelayDoor }); now.PID != term.Process.PID || now.SessionID != first.SessionID {
		t.Fatalf("it was %+v, and is %+v", first, now)
	}
	r.openIsRefused("is open in a terminal")
	r.say(term, "typed")
	must.Pass(r.T, r.KillDaemon())
	r.shows(r.exits(2, "agent", "start", "worker"), "is open in a terminal")
	r.ask("relayed")
	term.MustSubmit(t, "mail-tool")
	r.shows(r.mailed("mailed-tool"), "worker")
	term.MustShow(t, "was sent")
	r.Peer(r.T, "worker", isIdle)

	term.MustSubmit(t, "/clear")
	last := r.Peer(r.T, "worker", func(p bus.Peer) bool { return p.SessionID != first.SessionID })
	r.say(term, "cleared")
	term.MustSubmit(t, "/exit")
	must.Pass(r.T, term.Wait(world.Context(t)))
	r.ask("back")
	if now := r.Peer(r.T, "worker", isIdle); now.Door != bus.RuntimeDoor || now.SessionID != last.SessionID || !r.Shown(r.T, "say-back").Has("say-cleared") {
		t.Errorf("it ended on %+v, and is %+v", last, now)
	}

	// The terminal UI outlives one daemon, and ends before the next starts.
	term = r.open(terminal.Options{})
	term.MustShow(t, "said-back")
	r.say(term, "again")
	must.Pass(r.T, r.KillDaemon())
	term.MustSubmit(t, "say-unwatched")
	term.MustShow(t, "said-unwatched")
	term.MustSubmit(t, "/exit")
	must.Pass(r.T, term.Wait(world.Context(t)))
	r.ask("last")
	r.historyHas("hosted", "typed", "relayed", "cleared", "back", "again", "unwatched", "last")
}

func TestOpenHoldsMailDuringADialog(t *testing.T) {
	r := newRoom(t, "claude-code")
	untrusted := r.Dir + "/untrusted"
	must.Pass(r.T, os.Mkdir(untrusted, 0o700))
	r.must("agent", "create", "worker", "--harness", "claude-code", "--cwd", untrusted)
	term := r.open(terminal.Options{})
	term.MustShow(t, "trust")
	session := r.Peer(r.T, "worker", isIdle).SessionID
	r.shows(r.read(r.Home+"/.claude/supercode/launches/"+session+".json"), `"SUPERCODE_AGENT_ID":"worker"`)
	r.shows(r.exits(4, "message", "send", "worker", "say-waiting"), "dialog")
	must.Pass(r.T, r.KillDaemon())
	r.shows(r.exits(2, "agent", "start", "worker"), "is open in a terminal")
	r.shows(r.exits(2, "agent", "reset", "worker"), "is open in a terminal")
	if requests := r.Model.Requests(); len(requests) > 0 {
		t.Fatalf("a second writer called the model: %+v", requests)
	}
	must.Pass(r.T, term.Kill())
	if n := r.Shown(r.T, "say-waiting").Count("say-waiting"); n != 1 {
		t.Errorf("the mail arrived %d times", n)
	}
}

func TestMailAtTheInstantOfOpening(t *testing.T) {
	r := newRoom(t, "claude-code")
	r.must("agent", "create", "worker", "--harness", "claude-code")
	r.ask("hosted")
	// If the mail wins, open is refused until its turn is over. If not, the mail waits for the terminal UI.
	term := terminal.ForTest(t, r.World, terminal.Options{}, "sh", "-c",
		"supercode message send worker say-racing >/dev/null 2>&1 & until supercode open worker; do :; done")
	term.MustShow(t, "said-racing")
	r.Peer(r.T, "worker", func(p bus.Peer) bool { return p.Door == bus.RelayDoor && p.State == bus.SessionIdle && p.Unread == 0 })
	r.say(term, "after")
	if n := r.Shown(r.T, "say-after").Count("say-racing"); n != 1 {
		t.Errorf("the mail is in the conversation %d times", n)
	}
}

func TestOpenCodex(t *testing.T) {
	r := newRoom(t, "codex")
	r.begin("codex")
	first := r.Peer(r.T, "worker", isIdle)
	term := r.open(terminal.Options{})
	term.MustShow(t, "said-hosted")
	r.openIsRefused("is open in a terminal")
	r.say(term, "typed")
	r.ask("mailed")
	term.MustShow(t, "said-mailed")

	term.MustSubmit(t, "/new")
	last := r.Peer(r.T, "worker", func(p bus.Peer) bool { return p.SessionID != first.SessionID })
	r.ask("moved")
	term.MustShow(t, "said-moved")
	term.MustSubmit(t, "mail-tool")
	r.shows(r.mailed("mailed-tool"), "worker")
	r.toolsOnce(r.Shown(r.T, "mail-tool"))
	r.Peer(r.T, "worker", isIdle)

	r.must("daemon", "restart")
	r.ask("restarted")
	term.MustShow(t, "said-restarted")
	must.Pass(r.T, term.Kill())
	r.ask("back")
	if now := r.Peer(r.T, "worker", isIdle); now.SessionID != last.SessionID || !r.Shown(r.T, "say-back").Has("say-moved") {
		t.Errorf("it ended on %+v, and is %+v", last, now)
	}
	r.historyHas("hosted", "typed", "mailed", "moved", "restarted", "back")

	r.must("agent", "reset", "worker")
	term = r.open(terminal.Options{})
	term.MustShow(t, "mock-model")
	r.say(term, "fresh")
}
