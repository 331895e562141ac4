package hosting

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/handlers/harness"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// owned is one agent in its owner's hands. The steps share it, and each leaves it idle.
type owned struct{ *stage }

func TestLimitsAndTheOwnersControls(t *testing.T) {
	t.Parallel()
	s := owned{newStage(t, "claude-code")}
	must.Pass(t, s.Configure("rate_limit = 1\n"))
	s.Must(t, "agent", "create", agent, "--harness", "claude-code")
	must.Step(t, "started by hand", s.started)
	must.Step(t, "a question", s.question)
	must.Step(t, "denied, then allowed for the session", s.verdicts)
	must.Step(t, "an ask past its time", s.pending)
	must.Step(t, "held mail", s.held)
	must.Step(t, "cancel against a hand-over", s.cancelRace)
	must.Step(t, "stopped with mail waiting", s.stoppedInATurn)
	must.Step(t, "away too long", s.awayTooLong)
	must.Step(t, "a big backlog", s.bigBacklog)
	must.Step(t, "private state", s.private)
}

// result has the agent act, and gives what came of it once the text wanted is in that.
func (s owned) result(t *testing.T, act model.Reply, wanted string) string {
	t.Helper()
	s.send(t, agent, s.Model.Cue(act))
	defer s.Rests(t, agent)
	return s.Shown(t, wanted).Fresh().Of(model.Result).Text()
}

func (s owned) started(t *testing.T) {
	if who := world.MustJSON[bus.Peer](t, s.World, "agent", "start", agent); who.State != bus.SessionIdle || who.PID == 0 || len(s.Model.Requests()) > 0 {
		t.Errorf("it is %+v after %d model calls", who, len(s.Model.Requests()))
	}
}

func (s owned) request(t *testing.T, act model.Reply) bus.Approval {
	t.Helper()
	s.send(t, agent, s.Model.Cue(act))
	s.Becomes(t, agent, bus.SessionWaiting)
	return world.MustJSON[[]bus.Approval](t, s.World, "approvals")[0]
}

func (s owned) question(t *testing.T) {
	const input = `{"questions":[{"question":"Walls?","header":"Walls","multiSelect":false,
		"options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]}]}`
	asked, answer := s.request(t, model.Reply{Calls: []model.Call{{Name: "AskUserQuestion", Input: input}}}), model.Token()
	if bare := s.Run("approve", asked.ID); asked.Kind != bus.Question || bare.Code != 2 || !strings.Contains(bare.Stderr, "--answer") {
		t.Fatalf("with no answer, %+v gave %v", asked, bare)
	}
	s.Must(t, "approve", asked.ID, "--answer", answer)
	s.Shown(t, answer)
	s.Rests(t, agent)
}

func (s owned) verdicts(t *testing.T) {
	marks, reason := s.Workspace+"/marks", model.Token()
	mark := model.Reply{Guarded: "echo x | tee -a " + marks}
	asking := s.Start("message", "ask", agent, s.Model.Cue(mark))
	s.Becomes(t, agent, bus.SessionWaiting)
	first := world.MustJSON[[]bus.Approval](t, s.World, "approvals")[0].ID
	must.Pass(t, asking.Stderr.Await(world.Context(t), "`supercode approve "+first+"`"))
	s.Must(t, "deny", first, "--reason", reason)
	s.Shown(t, reason)
	must.Pass(t, asking.Wait().Err())
	s.Rests(t, agent)
	s.Must(t, "approve", s.request(t, mark).ID, "--for-session")
	s.Rests(t, agent)
	s.send(t, agent, s.Model.Cue(mark))
	s.Rests(t, agent)
	if text, _ := os.ReadFile(marks); string(text) != "x\nx\n" {
		t.Errorf("the command should have run twice: %q", text)
	}
}

func (s owned) pending(t *testing.T) {
	s.Must(t, "agent", "create", "slow")
	ask := model.Call{Name: "ask_agent", Input: `{"to":"slow","message":"well?","timeout_seconds":0.2}`}
	if got := s.result(t, model.Reply{MCP: ask}, "pending: "); !strings.Contains(got, "End your turn") {
		t.Errorf("the ask gave %q", got)
	}
	answer := model.Token()
	s.Must(t, "message", "reply", world.MustJSON[[]bus.Message](t, s.World, "message", "inbox", "--as", "slow")[0].ID, answer, "--as", "slow")
	inOrderOnce(t, s.conversation(t, agent), answer)
}

// held has the agent pass the rate limit with mail to itself, whose text it does not know.
func (s owned) held(t *testing.T) {
	secret, done := model.Token(), model.Token()
	if err := os.WriteFile(s.Workspace+"/secret", []byte(secret), 0o600); err != nil {
		t.Fatal(err)
	}
	s.result(t, model.Reply{Shell: "supercode message send worker first; supercode message send worker <secret; echo " + done}, done)
	id := team(s).held(t).ID
	s.result(t, model.Reply{MCP: model.Call{Name: "read_messages"}}, "No unread mail")
	s.result(t, model.Reply{MCP: model.Call{Name: "read_messages", Input: `{"id":"` + id + `"}`}}, "so it cannot be read")
	s.Must(t, "message", "cancel", id)
	s.result(t, model.Reply{Shell: "supercode message thread " + id}, "(never delivered)")
	s.NeverTold(t, secret)
	if s.show(t, id).Body != secret {
		t.Error("the owner cannot read it")
	}
}

// cancelRace begins with a message that is cancelled while the harness starts for it.
func (s owned) cancelRace(t *testing.T) {
	s.Must(t, "agent", "stop", agent)
	c := s.dial(t)
	var kept, withdrawn []string
	for i := range 20 {
		body := model.Token()
		sent, err := client.Call(world.Context(t), c, bus.SendMessage, bus.Send{To: agent, Body: body, Until: bus.Stored, AfterTurn: i%2 == 1})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.Call(world.Context(t), c, bus.CancelMessages, bus.Selection{IDs: []string{sent.ID}}); err == nil {
			withdrawn = append(withdrawn, body)
		} else if i == 0 {
			t.Fatal(err)
		} else {
			kept = append(kept, body)
		}
	}
	s.Must(t, "agent", "start", agent)
	inOrderOnce(t, s.conversation(t, agent), kept...)
	for _, body := range withdrawn {
		s.NeverTold(t, body)
	}
}

func (s owned) stoppedInATurn(t *testing.T) {
	tool, steer, question := s.slowTool(t), model.Token(), model.Token()
	s.send(t, agent, s.Model.Cue(tool.reply()))
	running := tool.running(t)
	s.send(t, agent, steer)
	asking := s.Start("message", "ask", agent, question)
	world.MustUntil(t, s.World, bus.FindPeer, bus.Target{Name: agent}, func(p bus.Peer) bool { return p.Unread == 2 })
	s.Must(t, "agent", "stop", agent)
	ended(t, running)
	if got := asking.Wait(); got.Code != 4 || !strings.Contains(got.Stderr, "the owner stopped") {
		t.Fatalf("the asker got %v", got)
	}
	s.Must(t, "daemon", "restart")
	stuck := world.MustJSON[[]bus.Problem](t, s.World, "status")
	if len(stuck) != 2 || !stuck[0].NeedsOwner || stuck[0].Remedy != "supercode agent start "+agent {
		t.Fatalf("status lists %+v", stuck)
	}
	s.Must(t, strings.Fields(stuck[0].Remedy)[1:]...)
	inOrderOnce(t, s.conversation(t, agent), steer, question)
}

func (s owned) awayTooLong(t *testing.T) {
	tool := s.slowTool(t)
	id := s.Ask(t, agent, s.Model.Cue(tool.reply()))
	tool.running(t)
	s.Must(t, "daemon", "stop", "--force")
	then := time.Now().Add(-11 * time.Minute)
	if err := os.Chtimes(harness.Scratch(s.State, agent)+"/alive", then, then); err != nil {
		t.Fatal(err)
	}
	if got := s.Run("message", "wait", id); got.Code != 5 || !strings.Contains(got.Stderr, "stayed away") {
		t.Errorf("the asker got %v", got)
	}
	if s.conversation(t, agent).Has("your last turn was cut short") {
		t.Error("the turn was resumed")
	}
}

func (s owned) bigBacklog(t *testing.T) {
	var heads, tails, ids []string
	for i := range 5 {
		heads, tails = append(heads, model.Token()), append(tails, model.Token())
		ids = append(ids, s.send(t, agent, heads[i]+strings.Repeat("é", bus.MaxShownBody/2)+tails[i], "--queue").ID)
	}
	before, waking := len(s.Model.Requests()), model.Token()
	s.send(t, agent, waking, "--until", "delivered")
	inOrderOnce(t, s.conversation(t, agent), append(heads, waking)...)
	for _, r := range s.Model.Requests()[before:] {
		if size := len(r.Fresh().Text()); !r.Side && size > bus.MaxShownBatch {
			t.Errorf("the model was shown %d bytes at once", size)
		}
	}
	s.NeverTold(t, tails[0])
	// The odd length of a token puts the cut one byte short, between two characters.
	s.Shown(t, fmt.Sprintf("read_messages with id=%s offset=%d", ids[0], bus.MaxShownBody-1))
	s.result(t, model.Reply{MCP: model.Call{Name: "read_messages", Input: fmt.Sprintf(`{"id":%q,"offset":%d}`, ids[0], bus.MaxShownBody-1)}}, tails[0])
}

func (s owned) private(t *testing.T) {
	err := filepath.WalkDir(string(s.State), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil && entry.Type() != fs.ModeSymlink && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestABackgroundCommandKeepsItsAgent(t *testing.T) {
	t.Parallel()
	s := newStage(t, "claude-code")
	must.Pass(t, s.Configure("idle_timeout = '300ms'\n"))
	s.Must(t, "agent", "create", agent, "--harness", "claude-code")
	s.Must(t, "agent", "create", "witness", "--harness", "claude-code")
	tool := s.slowTool(t)
	input := fmt.Sprintf(`{"run_in_background":true,"command":"%s 'cat %s'"}`, model.FreeShell, tool.fifo)
	s.send(t, agent, s.Model.Cue(model.Reply{Calls: []model.Call{{Name: "Bash", Input: input}}}), "--until", "delivered")
	running := tool.running(t)
	before := s.Rests(t, agent)
	// The witness falls idle later, so its stop shows that the limit has passed.
	s.Must(t, "agent", "start", "witness")
	s.Becomes(t, "witness", bus.SessionStopped)
	if now := s.Rests(t, agent); now.PID != before.PID {
		t.Fatalf("it was %+v, and is %+v", before, now)
	}
	_ = running.Close()
	s.Becomes(t, agent, bus.SessionStopped)
}
