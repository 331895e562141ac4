package presence

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

func recordPath(home, id string) string {
	return filepath.Join(home, "supercode", "launches", id+".json")
}

// launcher writes a record as another program would, and gives the id for its session.
func (d *desk) launcher(t *testing.T, agent string) string {
	t.Helper()
	return writeRecord(t, d.Env["CLAUDE_CONFIG_DIR"], uuid.NewString(), agent)
}

func writeRecord(t *testing.T, home, id, agent string) string {
	t.Helper()
	path := recordPath(home, id)
	text := fmt.Sprintf(`{"version": 1, "environment": {"SUPERCODE_AGENT_ID": %q, "OTHER": "private"}}`, agent)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".new", []byte(text), 0o600), os.Rename(path+".new", path)); err != nil {
		t.Fatal(err)
	}
	return id
}

// launched gives the raw reply of harness.v1.sessions.launch_agent to a stock client.
func (d *desk) launched(t *testing.T, locator bus.Locator) string {
	t.Helper()
	access := world.MustJSON[struct{ URL, User, Password string }](t, d.World, "bus", "env")
	c := must.Get(nats.Connect(access.URL, nats.UserInfo(access.User, access.Password)))(t)
	defer c.Close()
	request := must.Get(bus.Encode(bus.LaunchQuery{Locator: locator}))(t)
	return string(must.Get(c.RequestWithContext(world.Context(t), "harness.v1.sessions.launch_agent", request))(t).Data)
}

func TestHostedLaunchRecords(t *testing.T) {
	d := newDesk(t, "claude-code", "codex")
	for harness, at := range map[string]struct{ variable, store string }{
		"claude-code": {"CLAUDE_CONFIG_DIR", "projects"}, "codex": {"CODEX_HOME", "sessions"},
	} {
		home := d.Env[at.variable]
		d.Must(t, "agent", "create", harness, "--harness", harness, "--env", "SUPERCODE_AGENT_ORG=acme", "--env", "SUPERCODE_AGENT_SECRET=private")
		d.Must(t, "agent", "start", harness)
		id := d.Becomes(t, harness, bus.SessionIdle).SessionID
		for _, pattern := range []string{"/*/*", "/*/*/*/*"} {
			if transcripts := must.Get(filepath.Glob(home + "/" + at.store + pattern + id + ".jsonl"))(t); len(transcripts) > 0 {
				t.Errorf("%s has a transcript already", harness)
			}
		}
		want := `{"SUPERCODE_AGENT_ID":"` + harness + `","SUPERCODE_AGENT_ORG":"acme"}`
		if got := string(must.Get(os.ReadFile(recordPath(home, id)))(t)); got != `{"version":1,"environment":`+want+"}\n" {
			t.Errorf("the record of %s is %s", harness, got)
		}
		if mode := must.Get(os.Stat(recordPath(home, id)))(t).Mode(); mode != 0o600 {
			t.Errorf("its mode is %s", mode)
		}
		for locator, reply := range map[bus.Locator]string{
			{Harness: harness, SessionID: id}:                                                                    want,
			{Harness: harness, SessionID: id, Path: home + "/" + at.store + "/a/b.jsonl"}:                        want,
			{Harness: harness, SessionID: id, Path: d.Dir + "/" + at.store + "/a/b.jsonl"}:                       "null",
			{Harness: harness, SessionID: id, Storage: bus.Storage{Path: home + "/" + at.store + "/a/b.jsonl"}}:  want,
			{Harness: harness, SessionID: id, Storage: bus.Storage{Path: d.Dir + "/" + at.store + "/a/b.jsonl"}}: "null",
			{Harness: harness, SessionID: "../launches/" + id}:                                                   "null",
			{Harness: harness, SessionID: "unknown"}:                                                             "null",
		} {
			if got := d.launched(t, locator); got != reply {
				t.Errorf("%+v gives %s, want %s", locator, got, reply)
			}
		}
	}
	d.who(t, "claude-code", "codex")

	must.Step(t, "a claude that an agent starts is a session of its own", func(t *testing.T) {
		parent := d.Becomes(t, "claude-code", bus.SessionIdle)
		slow, letGo := d.stall("done")
		if err := os.WriteFile(d.Workspace+"/prompt", []byte(slow), 0o600); err != nil {
			t.Fatal(err)
		}
		ask := d.Ask(t, "claude-code", d.Model.Cue(model.Reply{Shell: "claude -p --name child <prompt"}))
		d.Told(t, slow)
		if child := d.Becomes(t, "child", bus.SessionBusy); child.Agent != "" {
			t.Errorf("the child is listed as %+v", child)
		}
		letGo()
		d.Reaches(t, ask, bus.Answered)
		if now := d.Becomes(t, "claude-code", bus.SessionIdle); now.SessionID != parent.SessionID {
			t.Errorf("the parent is now %+v", now)
		}
	})
	must.Step(t, "no restart undoes a reset", func(t *testing.T) {
		d.Must(t, "agent", "reset", "claude-code")
		d.Must(t, "daemon", "restart")
		if got := d.who(t, "claude-code", "codex")[0]; got.SessionID != "" {
			t.Errorf("it is listed as %+v", got)
		}
	})
}

func TestTheCreatingShellsVariablesAreRecordedUnlessAnotherAgents(t *testing.T) {
	d := newDesk(t, "codex")
	d.Env["SUPERCODE_AGENT_ORG"] = "acme"
	for _, c := range []struct{ agent, shell, more string }{
		{"plain", "", `,"SUPERCODE_AGENT_ORG":"acme"`}, {"own", "own", `,"SUPERCODE_AGENT_ORG":"acme"`}, {"child", "parent", ""},
	} {
		d.Env["SUPERCODE_AGENT_ID"] = c.shell
		d.Must(t, "agent", "create", c.agent, "--harness", "codex")
		d.Must(t, "agent", "start", c.agent)
		got := d.launched(t, bus.Locator{Harness: "codex", SessionID: d.Becomes(t, c.agent, bus.SessionIdle).SessionID})
		if want := `{"SUPERCODE_AGENT_ID":"` + c.agent + `"` + c.more + "}"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestADeletedHomeLeavesNoAgentsToTheNext(t *testing.T) {
	d := newDesk(t, "claude-code")
	d.Must(t, "agent", "create", "ghost", "--harness", "claude-code")
	d.Must(t, "message", "ask", "ghost", "hello")
	must.Pass(t, d.StopDaemon())
	must.Pass(t, os.RemoveAll(string(d.State)))
	// Records are read oldest first, so this one's agent shows that the ghost's was seen.
	d.launcher(t, "worker")
	d.who(t, "worker")
}

func TestOtherLaunchersRecords(t *testing.T) {
	d := newDesk(t, "claude-code")
	brief := d.launcher(t, "Worker")
	if result := d.Background(d.Command(world.Context(t), "claude", "-p", "--session-id", brief, "hello")).Wait(); result.Err() != nil {
		t.Fatal(result)
	}
	if got := d.who(t, "Worker")[0]; got.SessionID != brief || got.State != bus.SessionGone {
		t.Fatalf("a session that came and went before any daemon ran is listed as %+v", got)
	}
	if got := d.launched(t, bus.Locator{Harness: "claude-code", SessionID: brief}); got != `{"SUPERCODE_AGENT_ID":"Worker"}` {
		t.Errorf("its variables are %s", got)
	}

	word := model.Token()
	d.message(t, 4, "send", "worker", word)
	next := d.launcher(t, "worker")
	terminal.ClaudeForTest(t, d.World, terminal.Options{Env: map[string]string{"SUPERCODE_AGENT_ID": "worker"}}, "--session-id", next)
	if got := d.Told(t, word).Session; got != next {
		t.Errorf("the agent's mail entered %s, not %s", got, next)
	}
	d.Must(t, "daemon", "restart")
	if got := d.who(t, "Worker")[0]; got.SessionID != next || !got.State.Live() {
		t.Errorf("after a restart it is listed as %+v", got)
	}
}

func TestBriefSessionsOfOtherLaunchers(t *testing.T) {
	d := newDesk(t, "claude-code", "codex")
	d.who(t)
	run := func(program string, args ...string) string {
		result := d.Background(d.Command(world.Context(t), program, args...)).Wait()
		return must.Get(result.Stdout, result.Err())(t)
	}
	// Codex chooses its own id, so its record can only follow the start.
	codex := func(agent string) string {
		var started struct {
			ID string `json:"thread_id"`
		}
		if err := json.NewDecoder(strings.NewReader(run("codex", "exec", "--json", "--skip-git-repo-check", "hello"))).Decode(&started); err != nil {
			t.Fatal(err)
		}
		return writeRecord(t, d.Env["CODEX_HOME"], started.ID, agent)
	}
	ids := map[string]string{"claude-up": d.launcher(t, "claude-up")}
	run("claude", "-p", "--session-id", ids["claude-up"], "hello")
	ids["codex-up"] = codex("codex-up")
	for agent, id := range ids {
		d.Peer(t, agent, func(p bus.Peer) bool { return p.SessionID == id && p.State == bus.SessionGone })
	}
	if err := d.KillDaemon(); err != nil {
		t.Fatal(err)
	}
	ids["codex-down"] = codex("codex-down")
	for _, p := range d.who(t, "claude-up", "codex-down", "codex-up") {
		if got := d.launched(t, bus.Locator{Harness: p.Harness, SessionID: ids[p.Name]}); p.SessionID != ids[p.Name] || got != `{"SUPERCODE_AGENT_ID":"`+p.Name+`"}` {
			t.Errorf("%+v has the variables %s", p, got)
		}
	}
}
