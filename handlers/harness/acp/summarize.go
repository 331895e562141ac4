package acp

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

const (
	// An agent's own rule comes after the user's, and the last one decides.
	openCodeSummaryConfig = `{"$schema": "https://opencode.ai/config.json", "share": "disabled", "snapshot": false,
"agent": {"supercode-summary": {"mode": "primary", "prompt": "Answer in plain text.", "permission": {"*": "deny"}}}}`

	geminiSummaryPolicy = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n"
)

// summaryDir gives a directory that holds nothing but that file, so that no project's settings or files are in reach.
func summaryDir(spec harness.Spec, name, content string) (string, error) {
	dir := filepath.Join(spec.Scratch, "supercode-summary")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, home.WriteFile(filepath.Join(dir, name), []byte(content))
}

// Summarize implements harness.Summarizer. OpenCode does not offer its small model to a run, so the default is the session's.
func (OpenCode) Summarize(ctx context.Context, spec harness.Spec, prompt string) (string, error) {
	dir, err := summaryDir(spec, "opencode.json", openCodeSummaryConfig)
	if err != nil {
		return "", err
	}
	env := environment(spec)
	env["OPENCODE_DB"] = ":memory:"
	// Without that file, it would fall back to an agent that has tools.
	delete(env, "OPENCODE_DISABLE_PROJECT_CONFIG")
	argv := []string{openCode, "run", "--pure", "--agent", "supercode-summary", "--title", "summary", "--dir", dir}
	if model := cmp.Or(spec.Agent.Model, spec.Session.Model); model != "" {
		argv = append(argv, "--model", model)
	}
	return stdio.Once(ctx, spec.Launch, proc.Command{Argv: argv, Env: env, Dir: dir}, prompt)
}

// Summarize implements harness.Summarizer.
func (h Gemini) Summarize(ctx context.Context, spec harness.Spec, prompt string) (string, error) {
	const policy = "no-tools.toml"
	dir, err := summaryDir(spec, policy, geminiSummaryPolicy)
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
