package opencode

import (
	"cmp"
	"context"
	"maps"
	"net/http"

	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// An agent's own rule comes after the user's, and the last one decides.
const v1SummaryConfig = `{"$schema": "https://opencode.ai/config.json", "share": "disabled", "snapshot": false,
"agent": {"supercode-summary": {"mode": "primary", "prompt": "Answer in plain text.", "permission": {"*": "deny"}}}}`

// Summarize implements harness.Summarizer. OpenCode does not offer its small model, so the default is the session's.
func (Harness) Summarize(ctx context.Context, spec harness.Spec, prompt string) (string, error) {
	dir, err := stdio.SummaryDir(spec, "opencode.json", v1SummaryConfig)
	if err != nil {
		return "", err
	}
	model := cmp.Or(spec.Agent.Model, spec.Session.Model)
	spec.Agent.Cwd, spec.Agent.Args, spec.Env = dir, nil, maps.Clone(spec.Env)
	version, err := stdio.Once(ctx, spec.Launch, proc.Command{Argv: []string{Name, "--version"}, Env: spec.Env, Dir: dir}, "")
	if err != nil {
		return "", err
	}
	if version < "2" { // version 2 puts its name in front
		return v1Summarize(ctx, spec, model, prompt)
	}
	return v2Summarize(ctx, spec, model, prompt)
}

func v1Summarize(ctx context.Context, spec harness.Spec, model, prompt string) (string, error) {
	spec.Env["OPENCODE_DB"] = ":memory:"
	// Without the project's file, it would fall back to an agent that has tools.
	delete(spec.Env, "OPENCODE_DISABLE_PROJECT_CONFIG")
	argv := []string{Name, "run", "--pure", "--agent", "supercode-summary", "--title", "summary", "--dir", spec.Agent.Cwd}
	if model != "" {
		argv = append(argv, "--model", model)
	}
	return stdio.Once(ctx, spec.Launch, proc.Command{Argv: argv, Env: spec.Env, Dir: spec.Agent.Cwd}, prompt)
}

func v2Summarize(ctx context.Context, spec harness.Spec, model, prompt string) (string, error) {
	s, err := startServer(ctx, spec)
	if err != nil {
		return "", err
	}
	defer s.pipe.Discard()
	type generation struct {
		Prompt string   `json:"prompt"`
		Model  modelRef `json:"model,omitzero"`
	}
	answer, err := call[v2Answer[struct{ Text string }]](ctx, s, http.MethodPost, "/api/experimental/generate/text", generation{prompt, parseModel(model)})
	return answer.Data.Text, err
}
