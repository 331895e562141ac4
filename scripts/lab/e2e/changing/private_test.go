package changing

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// holders gives the files under a part of the home that have text in them.
func (s stage) holders(t *testing.T, under, text string) (paths []string) {
	t.Helper()
	must.Pass(t, filepath.WalkDir(string(s.State), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && strings.Contains(path, under) {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) { // it may have gone meanwhile
				paths = append(paths, path)
			}
		}
		return nil
	}))
	return paths
}

func TestArgumentsAndApprovalsStayOutOfTheLog(t *testing.T) {
	s := newStage(t, "claude-code")
	argument, input, description := model.Token(), model.Token(), model.Token()
	s.Must(t, "agent", "create", agent, "--harness", "claude-code", "--description", description, "--", "--append-system-prompt", argument)
	s.Must(t, "agent", "rename", agent, "other")
	s.Must(t, "agent", "update", "other", "--accept-from", "ci")
	s.Must(t, "agent", "rename", "other", agent)
	s.Must(t, "daemon", "rebuild")

	task := s.Model.Cue(model.Reply{Guarded: "echo " + input}, model.Reply{Text: "done"})
	id := s.Ask(t, agent, task)
	must.Contain(t, "the system prompt", s.Told(t, task).System, argument)
	waiting := world.MustUntil(t, s.World, bus.ListApprovals, bus.None{}, func(all []bus.Approval) bool { return len(all) == 1 })[0]
	must.Contain(t, "the summary", waiting.Summary, input)
	must.Contain(t, "the request", string(waiting.Request), input)
	must.Contain(t, "status", s.Run("status").Stdout, input)
	s.Must(t, "approve", waiting.ID)
	s.Must(t, "message", "wait", id)

	if len(s.holders(t, "/EVENTS/", description)) == 0 {
		t.Fatal("the search cannot see into the log")
	}
	for _, secret := range []string{argument, input} {
		if paths := s.holders(t, "/EVENTS/", secret); len(paths) > 0 {
			t.Errorf("%s is in %v", secret, paths)
		}
	}
	if paths := s.holders(t, "/private/", input); len(paths) > 0 {
		t.Errorf("an answered request is still in %v", paths)
	}
	if paths := s.holders(t, "/private/", argument); len(paths) != 1 || must.Get(os.Stat(paths[0]))(t).Mode() != 0o600 {
		t.Fatalf("the arguments are in %v", paths)
	}

	s.Rests(t, agent)
	backup := s.Dir + "/backup.tar.gz"
	s.Must(t, "daemon", "backup", backup)
	must.Pass(t, s.RunInput(argument, "erase", "--text", "-", "--yes").Err())
	if paths := s.holders(t, "/", argument); len(paths) > 0 || len(s.show(t).Args) != 2 {
		t.Errorf("after erase it is in %v, and the arguments are %q", paths, s.show(t).Args)
	}
	s.Must(t, "agent", "delete", agent)
	if left, _ := os.ReadDir(s.State.Path("private")); len(left) > 0 {
		t.Errorf("a deleted agent leaves %v", left)
	}
	s.Must(t, "daemon", "stop")
	s.Must(t, "daemon", "restore", backup)
	must.Contain(t, "the restored arguments", strings.Join(s.show(t).Args, " "), argument)
}
