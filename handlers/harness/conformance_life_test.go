package harness_test

import (
	"maps"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func (s *suite) start(t *testing.T) {
	got := s.Conn.Session()
	if got.Harness != s.name || got.ID == "" || got.Cwd != s.world.Workspace || !proc.Alive(got.Process) || !proc.Alive(got.Guardian) {
		t.Errorf("the session is %+v", got)
	}
	if s.Background(world.Context(t)) {
		t.Error("a new session has a background command")
	}
}

func (s *suite) close(t *testing.T) {
	gate := hosted.NewGate(t, s.world)
	s.on("cue-close", model.Reply{Shell: gate.Command})
	s.Begin(t, "cue-close")
	gate.Reached(t)
	s.spec.Session = s.Conn.Session()
	s.Stop(t)
	gate.Gone(t)
	if proc.Alive(s.spec.Session.Process) || proc.Alive(s.spec.Session.Guardian) {
		t.Error("a process outlived Close")
	}
}

// wantStored checks the inputs of the stored conversation against what was reported of them.
func (s *suite) wantStored(t *testing.T, inputs string) {
	t.Helper()
	for _, text := range s.taken {
		if n := strings.Count(inputs, text); n != 1 {
			t.Errorf("%q was taken, but is stored %d times", text, n)
		}
	}
	for _, text := range s.dropped {
		if strings.Contains(inputs, text) {
			t.Errorf("%q was not taken, but is stored", text)
		}
	}
}

func (s *suite) history(t *testing.T) {
	reader, transcript := s.harness.(harness.TranscriptReader), s.spec.Session.Transcript
	var inputs, tools string
	var ends []bus.Turn
	end, err := reader.History(transcript, 0, func(output harness.Event) {
		switch output.Kind {
		case bus.InputTaken:
			inputs += output.Text + "\n"
		case bus.ToolEnded:
			tools += output.Tool.Output
		case bus.TurnEnded:
			ends = append(ends, *output.End)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	s.wantStored(t, inputs)
	if len(ends) < 2 || ends[0].Status != bus.TurnCompleted || ends[0].Text != "héllo, wörld" || ends[1].Text != "ok" {
		t.Errorf("the turns are %+v", ends)
	}
	if !strings.Contains(tools, "42nd") {
		t.Errorf("the tools gave %q", tools)
	}

	nothing := func(output harness.Event) { t.Errorf("unexpected %+v", output) }
	if again, err := reader.History(transcript, end, nothing); again != end || err != nil {
		t.Errorf("reading on from %d gave %d, %v", end, again, err)
	}
	if offset, err := reader.History(transcript+".missing", 0, nothing); offset != 0 || err != nil {
		t.Errorf("a missing transcript gave %d, %v", offset, err)
	}
}

func (s *suite) resume(t *testing.T) {
	s.world.Model.Script(nil)
	s.Session = hosted.Start(s.top, s.harness, s.spec)
	if id := s.Conn.Session().ID; id != s.spec.Session.ID {
		t.Errorf("resuming %s gave %s", s.spec.Session.ID, id)
	}
	s.wantStored(t, s.Recalled(t, 0))
	s.Turn(t, "cue-resumed")
	if turns, text := len(s.Of(bus.TurnBegan)), s.Text(bus.TextDelta); turns != 1 || text != "ok" {
		t.Errorf("old output was given as new\n%s", s.Session)
	}
	s.wantStored(t, s.conversation(t).Text())
}

func (s *suite) crash(t *testing.T) {
	if err := syscall.Kill(s.Conn.Session().Process.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	s.Drain(t)
	if s.Err() == nil {
		t.Error("the session ended with no reason")
	}
}

func (s *suite) missing(t *testing.T) {
	spec := s.spec
	spec.Env = maps.Clone(spec.Env)
	spec.Env["PATH"] = s.world.Workspace
	conn, err := s.harness.Start(world.Context(t), spec)
	if err == nil {
		conn.Close()
		t.Fatal("it started")
	}
	if !strings.Contains(err.Error(), s.harness.Info().Program) {
		t.Errorf("the error does not name the program: %v", err)
	}
}
