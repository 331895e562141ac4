package hosting

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// amnesia lets do talk to the agent, kills its harness, and takes from the transcript all that it had gained.
func (s *stage) amnesia(t *testing.T, do func()) {
	t.Helper()
	session := s.Rests(t, agent).SessionID
	s.Must(t, "agent", "stop", agent)
	var transcript string
	must.Pass(t, filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, session+".jsonl") {
			transcript = path
		}
		return nil
	}))
	before, err := os.Stat(transcript)
	must.Pass(t, err)
	do()
	pid := s.Rests(t, agent).PID
	must.Pass(t, syscall.Kill(pid, syscall.SIGKILL))
	s.Becomes(t, agent, bus.SessionStopped)
	must.Pass(t, os.Truncate(transcript, before.Size()))
}

func TestMailThatAKilledHarnessLostEntersWithItsNextTurn(t *testing.T) {
	for _, harness := range []string{"claude-code", "codex"} {
		t.Run(harness, func(t *testing.T) {
			t.Parallel()
			const marker = "may have acted on it"
			s := newStage(t, harness)
			s.Must(t, "agent", "create", agent, "--harness", harness)
			kept, note, question, next := model.Token(), model.Token(), model.Token(), model.Token()
			s.send(t, agent, kept)
			var ask bus.Progress
			s.amnesia(t, func() {
				s.send(t, agent, note)
				ask = world.MustJSON[bus.Progress](t, s.World, "message", "ask", agent, question)
			})
			requests := len(s.Model.Requests())
			s.Must(t, "agent", "start", agent)
			s.Must(t, "daemon", "restart")
			s.send(t, agent, next)
			told := s.Shown(t, next)
			if inOrderOnce(t, told.Items, kept, note, question, marker, next); told.Has("awaits-answer") {
				t.Errorf("the model is asked again: %s", told.Fresh().Text())
			}
			for _, r := range s.Model.Requests()[requests:told.Seq] {
				if !r.Side {
					t.Errorf("the agent was woken with %s", r.Fresh().Text())
				}
			}

			// This time the next turn is a person's. What was repeated before is not repeated again.
			second, tool := model.Token(), s.slowTool(t)
			s.amnesia(t, func() { s.send(t, agent, second) })
			typed := s.Model.Cue(tool.reply())
			_, err := client.Call(world.Context(t), s.dial(t), bus.SubmitInput, bus.Input{Name: agent, Text: typed})
			must.Pass(t, err)
			must.Pass(t, tool.running(t).Close())
			_, err = s.Model.Wait(world.Context(t), func(r model.Request) bool { return r.Has(typed) && r.Has(second) })
			must.Pass(t, err)
			inOrderOnce(t, s.conversation(t, agent), kept, note, question, next, typed, second)
			if thread := world.MustJSON[[]bus.Message](t, s.World, "message", "thread", ask.ID); len(thread) != 2 || thread[0].State != bus.Answered {
				t.Errorf("the ask's thread is %+v", thread)
			}
		})
	}
}
