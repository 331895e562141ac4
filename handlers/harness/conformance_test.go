package harness_test

import (
	"cmp"
	"os"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

func TestMain(m *testing.M) {
	proc.Guard()
	os.Exit(m.Run())
}

// subject is a row of the suite: a harness, and what is not in its Conn's capabilities.
type subject struct {
	name    string
	program string   // for the world, if it is not the usual one
	model   string   // Agent.Model
	args    []string // Agent.Args

	thinks      bool // it shows the scripted model's thinking
	countsUsage bool // it reports a turn's tokens
}

var subjects = []subject{
	{name: "claude-code", thinks: true, countsUsage: true},
	{name: "codex", thinks: true, countsUsage: true},
	{name: "codex", model: model.CodeMode, thinks: true, countsUsage: true},
	{name: "pi", model: "mock/other-model", thinks: true, countsUsage: true},
	{name: "opencode", thinks: true, countsUsage: true},
	{name: "opencode", program: world.OpenCode2, thinks: true, countsUsage: true},
	{name: "gemini", model: "gemini-2.5-pro", thinks: true, countsUsage: true},
	{name: "acp", args: []string{"gemini", "--acp"}, thinks: true, countsUsage: true},
}

func (s subject) title() string {
	if s.model == model.CodeMode {
		return s.name + " in code mode"
	}
	return cmp.Or(s.program, s.name)
}

// suite is one harness's run. Its steps share a process, and each leaves the session idle.
type suite struct {
	subject
	*hosted.Session
	top     *testing.T
	harness harness.Harness
	world   *world.World
	spec    harness.Spec
	can     bus.Capabilities
	// taken and dropped are texts that the stored conversation must hold once, and not at all.
	taken, dropped []string
}

// TestConformance holds each real harness to the contract of harness.Conn.
func TestConformance(t *testing.T) {
	for _, subject := range subjects {
		t.Run(subject.title(), func(t *testing.T) {
			s := newSuite(t, subject)
			_, reader := s.harness.(harness.TranscriptReader)
			asks := s.can.Respond && !s.harness.Info().Promptless(s.args)
			for _, step := range []struct {
				name    string
				applies bool
				run     func(*testing.T)
			}{
				{"start", true, s.start},
				{"steer only when idle", s.can.Steer, s.steerOnlyWhenIdle},
				{"stream", true, s.stream},
				{"tool", true, s.tool},
				{"literal input", true, s.literal},
				{"image", s.can.Images, s.image},
				{"steer during a tool", s.can.Steer, s.steerDuringTool},
				{"steer during text", s.can.Steer, s.steerDuringText},
				{"interrupt", s.can.Interrupt, s.interrupt},
				{"allow", asks, s.allow},
				{"deny", asks, s.deny},
				{"interrupt a request", asks && s.can.Interrupt, s.interruptRequest},
				{"failed turn", true, s.failure},
				{"close", true, s.close},
				{"history", reader && s.Conn.Session().Transcript != "", s.history},
				{"resume", s.can.Resume, s.resume},
				{"crash", s.can.Resume, s.crash},
				{"missing program", s.harness.Info().Program != "", s.missing},
			} {
				s.Seen = nil
				if step.applies && !t.Run(step.name, step.run) {
					return
				}
			}
		})
	}
}

func newSuite(t *testing.T, subject subject) *suite {
	h, err := all.Find(subject.name)
	if err != nil {
		t.Fatal(err)
	}
	s := &suite{subject: subject, top: t, harness: h, world: world.ForTest(t, cmp.Or(subject.program, h.Info().Program, "gemini"))}
	s.spec = hosted.Spec(t, s.world)
	s.spec.Agent.Model, s.spec.Agent.Args = subject.model, subject.args
	s.Session = hosted.Start(t, h, s.spec)
	s.can = s.Capabilities()
	return s
}
