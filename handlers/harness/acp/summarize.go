package acp

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/google/uuid"

	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

const geminiSummaryPolicy = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n"

// Summarize implements harness.Summarizer.
func (h Gemini) Summarize(ctx context.Context, spec harness.Spec, prompt string) (string, error) {
	const policy = "no-tools.toml"
	dir, err := stdio.SummaryDir(spec, policy, geminiSummaryPolicy)
	if err != nil {
		return "", err
	}
	// It cannot be told to keep no transcript.
	id := uuid.NewString()
	defer func() { os.Remove(geminiTranscript(h.Home(spec.Getenv), id)) }()
	argv := []string{
		gemini, "--model", cmp.Or(spec.Agent.Model, "flash-lite"), "--session-id", id, "--skip-trust", "--policy", policy,
		"--extensions", "none", "--allowed-mcp-server-names", "none", "--prompt", "",
	}
	// Outside ACP, @ attaches a file.
	return stdio.Once(ctx, spec.Launch, proc.Command{Argv: argv, Env: environment(spec), Dir: dir}, strings.ReplaceAll(prompt, "@", `\@`))
}
