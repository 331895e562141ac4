package tasks

import (
	"testing"
	"time"

	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// TestANightsRun gives three agents on two harnesses ten tasks each, with background work,
// subagents, nested asks, a usage limit in mid-task and a kill of the daemon among them.
func TestANightsRun(t *testing.T) {
	t.Parallel()
	w := newTeam(t, "claude-code", "codex")
	names := []string{"ann", "bob", "cyd"}
	for i, name := range names {
		w.Must(t, "agent", "create", name, "--harness", []string{"claude-code", "codex"}[i%2])
	}
	kinds := []kind{foreground, background, delegated, foreground, nested, background, foreground, delegated, background, nested}
	var jobs []*job
	for _, k := range kinds {
		for i := range names {
			jobs = append(jobs, w.newJob(k, names[(i+1)%len(names)]))
		}
	}
	w.atMidway(jobs[10], func() model.Reply {
		limit := model.UsageLimit(3 * time.Second)
		w.Model.Refuse(limit)
		return model.Reply{Outage: limit}
	})
	late := make(chan struct{})
	w.atMidway(jobs[18], func() model.Reply {
		close(late)
		return model.Reply{Text: jobs[18].result()}
	})
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = w.ask(t, names[i%len(names)], j)
	}
	w.answered(t, ids[0], jobs[0])
	w.answered(t, ids[10], jobs[10])
	select {
	case <-late:
	case <-world.Context(t).Done():
		t.Fatal("the night never got that far")
	}
	must.Pass(t, w.KillDaemon())
	w.Must(t, "daemon", "start")
	for i, j := range jobs {
		w.answered(t, ids[i], j)
	}
	must.Contain(t, "the status", w.Must(t, "status"), "Nothing is stuck")
}
