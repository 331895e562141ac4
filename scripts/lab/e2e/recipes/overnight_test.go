package recipes

import (
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestATeamOvernight(t *testing.T) {
	w := newWorld(t, "claude-code", "codex")
	night := make(chan struct{})
	w.Model.Script(manual.Team{Task: "Split the job", Unattended: true, Hold: night}.Play)
	r := manual.Read(t, w, "docs/overnight.md")

	r.Next(t)
	w.Becomes(t, "parser", bus.SessionBusy)
	w.Becomes(t, "docs", bus.SessionBusy)
	w.Becomes(t, "lead", bus.SessionIdle)
	r.Next(t) // who
	r.Next(t) // the correction
	close(night)
	w.Told(t, "Leave the old tests as they are.")

	r.Next(t) // the answer
	r.Next(t) // the history
	log := r.Next(t)
	must.Contain(t, "the lead's branch", log, "parser: "+manual.ParserTask)
	must.Contain(t, "the lead's branch", log, "docs: "+manual.DocsTask)
	if left := must.Have(w.Git(world.Context(t), w.Workspace, "branch", "--list", "supercode/*")); left != "" {
		t.Errorf("the clean-up left %s", left)
	}
}
