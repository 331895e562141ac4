package hosting

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func gone(t *testing.T, pid int) {
	t.Helper()
	if _, err := proc.Find(pid); err == nil {
		t.Errorf("process %d is still there", pid)
	}
}

// daemonKilled kills the keeper too, which cuts a turn short that has taken an ask, with more mail on its way in.
func (s *suite) daemonKilled(t *testing.T) {
	tool, pending := s.slowTool(t), model.Token()
	question := s.Model.Cue(tool.reply())
	s.sent = append(s.sent, question)
	asking := s.Start("message", "ask", agent, question)
	running := tool.running(t)
	s.Model.Forget(question) // the model may be told it again, and must not run the tool a second time
	before := s.Becomes(t, agent, bus.SessionBusy)
	s.mail(t, pending, s.whenBusy())
	harness, err := proc.Find(before.PID)
	if err != nil {
		t.Fatal(err)
	}

	if err := s.KillAll(); err != nil {
		t.Fatal(err)
	}
	// The waiting command starts the next daemon.
	if got := asking.Wait(); got.Code != 0 || strings.TrimSpace(got.Stdout) != "ok" {
		t.Fatalf("the asker got %v", got)
	}
	if proc.Alive(harness) {
		t.Error("the old harness outlived its keeper")
	}
	ended(t, running)
	inOrderOnce(t, s.conversation(t, agent), question, pending)
}

func (s *suite) harnessKilled(t *testing.T) {
	tool, pending := s.slowTool(t), model.Token()
	// Once the model has spoken, the ask is known to have reached it, and is not tried again.
	working := tool.reply()
	working.Text = "on it"
	question := s.Model.Cue(working)
	id := s.Ask(t, agent, question)
	running := tool.running(t)
	s.Model.Forget(question) // the harness may die before it has saved that, and be given it again
	pid := s.Becomes(t, agent, bus.SessionBusy).PID
	s.mail(t, pending, s.whenBusy())
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if got := s.Run("message", "wait", id); got.Code != 5 || !strings.Contains(got.Stderr, "killed") {
		t.Errorf("the asker got %v", got)
	}
	s.Shown(t, pending)
	s.Rests(t, agent)
	ended(t, running)
}

func (s *suite) deleted(t *testing.T) {
	tool := s.slowTool(t)
	s.send(t, agent, s.Model.Cue(tool.reply()))
	running := tool.running(t)
	before := s.Becomes(t, agent, bus.SessionBusy)
	unread := s.send(t, agent, model.Token(), "--after-turn").ID
	s.Must(t, "agent", "delete", agent)
	gone(t, before.PID)
	ended(t, running)
	if state := s.show(t, unread).State; state != bus.MailFailed {
		t.Errorf("its unread mail is %s", state)
	}
	if _, err := os.Stat(tool.fifo); err != nil {
		t.Errorf("its directory was touched: %v", err)
	}
	if found := s.Background(s.Command(world.Context(t), "grep", "-rlF", s.sent[0], s.Home, "--exclude-dir", string(s.State))).Wait(); found.Code != 0 {
		t.Errorf("its transcript has gone: %v", found)
	}
}
