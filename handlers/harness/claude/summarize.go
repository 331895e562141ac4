package claude

import (
	"cmp"
	"context"

	"supercode/bus"
	"supercode/handlers/harness"
)

// SummarizerName is the name under which Summarize's process is in the registry of live sessions.
const SummarizerName = "sc-recap"

// Summarize implements harness.Summarizer.
func (Harness) Summarize(ctx context.Context, spec harness.Spec, prompt string) (string, error) {
	model, dir := cmp.Or(spec.Agent.Model, "haiku"), cmp.Or(spec.Scratch, spec.Agent.Cwd)
	// The user's settings stay in force, since they may hold the login.
	c, err := open(ctx, spec, bus.Session{Cwd: dir}, []string{
		"--model=" + model, "--name", SummarizerName, "--tools", "", "--strict-mcp-config", "--no-session-persistence",
		"--disable-slash-commands", "--settings", `{"disableAllHooks":true,"crossSessionInbound":"refuse"}`,
		"--system-prompt", "Follow the instruction, and answer with the result alone.",
	})
	if err != nil {
		return "", err
	}
	defer c.Discard()
	return harness.Answer(ctx, c, prompt)
}
