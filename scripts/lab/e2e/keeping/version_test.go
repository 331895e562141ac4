package keeping

import (
	"os"
	"os/exec"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestAnOlderKeeperFinishesItsTurnAndIsThenReplaced(t *testing.T) {
	s := newStage(t, "codex")
	next := s.Dir + "/next"
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w -X supercode/bus.Version=next", "-o", next+"/", "./cmd/supercode", "./cmd/supercoded")
	build.Dir, build.Env = must.Have(world.Root()), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	ask, running := s.busy("codex", "", model.Reply{Text: "finished"})
	process, older := s.tree()

	s.Programs = next
	must.Contain(t, "the restart's result", s.must("daemon", "restart"), "supercoded next")
	running.finish("")
	s.wantAnswer(ask, "finished")
	s.awaitEnd(older, process)
	s.Peer(t, agent, func(p bus.Peer) bool { return p.State == bus.SessionIdle && p.PID != process.PID })
	_, newer := s.tree()
	s.must("message", "ask", agent, "and now?")
	if conversation := s.Told(t, "and now?").Items; conversation.Count(ask) == 0 {
		t.Errorf("the conversation has lost the first ask:\n%s", conversation.Text())
	}
	s.must("daemon", "restart")
	s.must("message", "ask", agent, "and again?")
	if _, now := s.tree(); now != newer {
		t.Error("a keeper of the daemon's own version was replaced")
	}
}
