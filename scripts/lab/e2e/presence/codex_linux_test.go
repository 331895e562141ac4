package presence

import (
	"errors"
	"slices"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// holder gives the Codex that holds a lock.
func holder(t *testing.T, lock string) bus.Process {
	for _, process := range proc.All() {
		if process.Name == "codex" && slices.Contains(must.Get(proc.HoldingsOf(process.PID))(t)[process.PID].Locks, lock) {
			return process.Process
		}
	}
	t.Fatalf("nobody holds %s", lock)
	return bus.Process{}
}

func TestCodexTerminal(t *testing.T) {
	const name = "codex-work"
	d, story := newDesk(t, "codex", "claude-code"), t
	d.who(t)
	stopServer := terminal.CodexServerForTest(t, d.World)
	term := terminal.CodexForTest(t, d.World, terminal.Options{})
	first := d.Becomes(t, name, bus.SessionIdle)
	if first.Door != bus.AppServerDoor || first.Cwd != d.Workspace {
		t.Fatalf("it is listed as %+v", first)
	}

	must.Step(t, "a hosted agent wakes it and hears back, and its draft stays", func(t *testing.T) {
		term.MustDraft(t, "half a thought")
		answer := model.Token()
		question := d.Model.Cue(model.Reply{Guarded: "supercode message send lead " + answer})
		d.Must(t, "agent", "create", "lead", "--harness", "claude-code")
		d.message(t, 0, "send", "lead", d.Model.Cue(model.Reply{MCP: model.Tool("send_message", model.Mail{To: name, Message: question})}))
		must.Contain(t, "the mail", d.Told(t, question).Fresh().Text(), `from="lead"`)
		d.Becomes(t, name, bus.SessionWaiting)
		term.MustChoose(t, "Yes, proceed", "y")
		must.Contain(t, "the answer", d.Told(t, answer).Fresh().Text(), `from="`+name+`"`)
		d.Becomes(t, name, bus.SessionIdle)
		term.MustShow(t, "half a thought")
		d.NeverTold(t, "half a thought")
		term.MustPress(t, "C-u")
		d.Must(t, "agent", "delete", "lead")
	})
	must.Step(t, "queued mail wakes nothing, and a steer discards nothing", func(t *testing.T) {
		queued, steer := model.Token(), model.Token()
		left := d.message(t, 0, "send", name, queued, "--queue")
		if left.Outcome != bus.NotWoken {
			t.Errorf("queued mail: %+v", left)
		}
		d.NeverTold(t, queued)
		slow, letGo := d.stall("words in progress")
		term.MustSubmit(t, slow)
		d.Told(t, slow)
		steered := d.message(t, 0, "send", name, steer)
		if steered.Outcome != bus.Steered {
			t.Errorf("mail for a busy thread: %+v", steered)
		}
		letGo()
		request := d.Told(t, steer)
		must.Contain(t, "the model's own text", request.Of(model.Assistant).Text(), "words in progress")
		if request.Count(queued) != 1 {
			t.Errorf("the turn has the queued mail %d times", request.Count(queued))
		}
		d.Reaches(t, left.ID, bus.Delivered)
		d.Reaches(t, steered.ID, bus.Delivered)
		d.Becomes(t, name, bus.SessionIdle)
		d.who(t, name) // its title thread is loaded too
	})
	d.follow(t, name, term)
	must.Step(t, "a hand-over that a killed daemon left undone is made once", func(t *testing.T) {
		server := holder(t, d.Env["CODEX_HOME"]+"/thread-writer-locks/"+d.Becomes(t, name, bus.SessionIdle).SessionID+".lock")
		if err := syscall.Kill(server.PID, syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		word := model.Token()
		sent := d.message(t, 0, "send", name, word, "--until", "stored")
		if err := errors.Join(d.KillDaemon(), syscall.Kill(server.PID, syscall.SIGCONT)); err != nil {
			t.Fatal(err)
		}
		d.Must(t, "who")
		d.Reaches(t, sent.ID, bus.Delivered)
		d.once(t, name, word)
	})
	must.Step(t, "the address follows /new", func(t *testing.T) {
		d.Becomes(t, name, bus.SessionIdle)
		term.MustSubmit(t, "/new")
		now := d.Peer(t, first.Address, func(p bus.Peer) bool { return p.SessionID != first.SessionID })
		word := model.Token()
		d.message(t, 0, "ask", first.Address, word)
		if got := d.Told(t, word).Session; got != now.SessionID {
			t.Errorf("the mail entered %s, not %s", got, now.SessionID)
		}
		d.who(t, name)
	})
	must.Step(t, "of two terminals in one directory, the one that is killed is gone", func(t *testing.T) {
		other := terminal.CodexForTest(t, d.World, terminal.Options{})
		peers := must.Get(world.Until(world.Context(t), d.World, bus.ListPeers, bus.Who{}, func(peers []bus.Peer) bool { return len(peers) == 3 }))(t)
		second := peers[0]
		if second.Mailbox == first.Mailbox {
			second = peers[1]
		}
		d.goes(t, second.Address, other.Kill)
		if left := d.who(t, name)[0]; left.Mailbox != first.Mailbox {
			t.Errorf("%+v is left", left)
		}
	})
	must.Step(t, "a closed terminal's thread is left alone until another resumes it", func(t *testing.T) {
		id, word := d.Becomes(t, name, bus.SessionIdle).SessionID, model.Token()
		d.goes(t, first.Address, term.Kill)
		d.Must(t, "daemon", "restart")
		d.who(t) // although the server still has its threads loaded
		waiting := d.message(t, 4, "send", first.Address, word)
		term = terminal.CodexForTest(story, d.World, terminal.Options{}, "resume", id)
		d.Reaches(t, waiting.ID, bus.Delivered)
		term.MustShow(t, word)
	})
	must.Step(t, "mail outlasts the session", func(t *testing.T) {
		kill := func() error {
			stopServer()
			return term.Kill()
		}
		d.dieAndReturn(t, name, kill, func(id string) {
			terminal.CodexServerForTest(story, d.World)
			term = terminal.CodexForTest(story, d.World, terminal.Options{}, "resume", id)
		})
	})
	must.Step(t, "without the shared app-server no door is open", func(t *testing.T) {
		id := d.Becomes(t, name, bus.SessionIdle).SessionID
		d.goes(t, first.Address, term.Kill)
		alone := terminal.CodexForTest(t, d.World, terminal.Options{}, "--no-daemon")
		listed := d.Peer(t, name, func(p bus.Peer) bool { return p.SessionID != id && p.State == bus.SessionIdle })
		kept := d.message(t, 4, "send", name, "hello")
		if must.Contain(t, "the reason", kept.Reason, "--no-daemon"); listed.Door != bus.InboxDoor || kept.State != bus.Stored {
			t.Errorf("%+v got %+v", listed, kept)
		}
		d.goes(t, listed.Address, alone.Kill)
	})
}
