package presence

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/claude"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

func TestClaudeInTheBackground(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "claude-code")
	t.Cleanup(func() { d.stopBackgroundSessions(t) })
	term := terminal.ClaudeForTest(t, d.World, terminal.Options{})
	d.Must(t, "who")
	d.Becomes(t, "claude-code-work", bus.SessionIdle)
	d.Must(t, "name", "claude-code-work", "reviewer")
	before, inView, after := d.Model.Cue(model.Reply{Text: "first"}), d.Model.Cue(model.Reply{Text: "second"}), d.Model.Cue(model.Reply{Text: "third"})
	ask := func(word, want string) {
		t.Helper()
		if got := d.Must(t, "message", "ask", "reviewer", word); got != want {
			t.Errorf("the answer is %q, want %q", got, want)
		}
	}
	ask(before, "first")
	d.Rests(t, "reviewer")

	term.MustPress(t, "Left")
	term.MustShow(t, "moved to the background")
	ask(inView, "second")
	if tokens := d.Rests(t, "reviewer").Tokens; tokens.Input != 20 {
		t.Errorf("two turns, one of which was copied, count as %+v", tokens)
	}
	term.MustChoose(t, "moved to the background", "Enter")
	term.MustShow(t, "second")
	ask(after, "third")
	d.once(t, "reviewer", before, inView, after)

	if output, err := d.Command(world.Context(t), "claude", "--bg", "--name", "job", "hello").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	d.Becomes(t, "job", bus.SessionIdle)
	d.once(t, "job")
	d.who(t, "job", "reviewer")
}

// stopBackgroundSessions ends Claude Code's supervisor and its sessions, which are no children of a terminal.
func (d *desk) stopBackgroundSessions(t *testing.T) {
	ctx := world.Context(t)
	var processes []bus.Process
	sockets := map[string]bool{}
	entries, _ := filepath.Glob(claude.Registry(d.Getenv("CLAUDE_CONFIG_DIR")) + "/*.json")
	for _, path := range entries {
		entry, _ := claude.ReadEntry(path)
		session, running := proc.Describe(entry.PID)
		if !running || entry.Job == "" {
			continue
		}
		// The session, the holder of its terminal, and the supervisor.
		lineage := proc.Lineage(session.Process)
		processes = append(processes, lineage[:min(3, len(lineage))]...)
		if claim := harness.Option(strings.Fields(strings.Join(session.Args(), " ")), "--bg-spare"); strings.HasPrefix(claim, "/tmp/cc-daemon-") {
			sockets[filepath.Dir(filepath.Dir(claim))] = true
		}
	}
	if output, err := d.Command(ctx, "claude", "daemon", "stop", "--any").CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	for _, process := range processes {
		must.Pass(t, proc.Wait(ctx, process))
	}
	for dir := range sockets {
		must.Pass(t, os.RemoveAll(dir))
	}
}
