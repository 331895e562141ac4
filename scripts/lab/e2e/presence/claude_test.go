package presence

import (
	"fmt"
	"os"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
)

func TestClaudeTerminal(t *testing.T) {
	const name = "claude-code-work"
	d, story := newDesk(t, "claude-code"), t
	term := terminal.ClaudeForTest(t, d.World, terminal.Options{})
	opening := model.Token()
	term.MustSubmit(t, opening)
	d.Told(t, opening)
	// The daemon has never run, and its very first answer has the session.
	first := d.who(t, name)[0]
	if first.Door != bus.RelayDoor || first.PID != term.Process.PID {
		t.Fatalf("it is listed as %+v", first)
	}

	d.follow(t, name, term)
	must.Step(t, "queued mail wakes nothing behind a menu", func(t *testing.T) {
		d.Becomes(t, name, bus.SessionIdle)
		term.MustSubmit(t, "/model")
		d.Becomes(t, name, bus.SessionWaiting)
		queued := d.message(t, 0, "send", name, model.Token(), "--queue")
		term.MustChoose(t, "Select model", "Escape")
		d.Becomes(t, name, bus.SessionIdle)
		if got := d.Reaches(t, queued.ID, bus.Stored); len(got.Receipts) != 1 {
			t.Errorf("the receipts are %+v", got.Receipts)
		}
		d.message(t, 0, "ask", name, "take it along")
	})
	must.Step(t, "the address follows /clear and /rename", func(t *testing.T) {
		d.Becomes(t, name, bus.SessionIdle)
		term.MustSubmit(t, "/clear")
		now := d.Peer(t, first.Address, func(p bus.Peer) bool { return p.SessionID != first.SessionID })
		term.MustSubmit(t, "/rename drafts")
		d.Becomes(t, "drafts", bus.SessionIdle)
		word := model.Token()
		d.message(t, 0, "ask", first.Address, word)
		if got := d.Told(t, word); got.Session != now.SessionID || got.Has(opening) {
			t.Errorf("the mail entered %s, not a fresh %s", got.Session, now.SessionID)
		}
		d.who(t, "drafts") // and no relay
	})
	must.Step(t, "mail outlasts the session", func(t *testing.T) {
		d.Must(t, "name", "drafts", "reviewer")
		d.dieAndReturn(t, "reviewer", term.Kill, func(id string) {
			term = terminal.ClaudeForTest(story, d.World, terminal.Options{}, "--resume", id)
		})
	})
	must.Step(t, "a session that ended with no daemon is gone, and its pid's heir is nobody", func(t *testing.T) {
		if err := d.KillDaemon(); err != nil {
			t.Fatal(err)
		}
		if err := term.Kill(); err != nil {
			t.Fatal(err)
		}
		heir := fmt.Sprintf(`{"pid":%d,"procStart":"1","sessionId":"stale","cwd":"/old","messagingSocketPath":"%s/none"}`, os.Getpid(), d.Dir)
		if err := os.WriteFile(fmt.Sprintf("%s/sessions/%d.json", d.Env["CLAUDE_CONFIG_DIR"], os.Getpid()), []byte(heir), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := d.who(t, "reviewer")[0]; got.State != bus.SessionGone {
			t.Errorf("it is listed as %+v", got)
		}
	})
	must.Step(t, "a later session takes the name over, with its mail", func(t *testing.T) {
		word := model.Token()
		waiting := d.message(t, 4, "send", "reviewer", word)
		terminal.ClaudeForTest(t, d.World, terminal.Options{}, "--name", "successor")
		successor := d.Becomes(t, "successor", bus.SessionIdle)
		d.Must(t, "name", "successor", "reviewer")
		d.Reaches(t, waiting.ID, bus.Delivered)
		if got := d.Told(t, word).Session; got != successor.SessionID {
			t.Errorf("the mail entered %s, not %s", got, successor.SessionID)
		}
	})
	must.Step(t, "a bare session has no door", func(t *testing.T) {
		bare := terminal.ClaudeForTest(t, d.World, terminal.Options{}, "--bare", "--name", "bare")
		d.Becomes(t, "bare", bus.SessionIdle)
		must.Contain(t, "the reason", d.message(t, 4, "send", "bare", "hello").Reason, "--bare")
		d.goes(t, "bare", bare.Kill)
	})
}
