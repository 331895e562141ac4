package codex

import (
	"cmp"
	"context"
	"strings"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// toolless configures a thread that can only talk.
func toolless(config settings) threadConfig {
	off := []byte("false")
	overrides := threadConfig{
		"web_search": []byte(`"disabled"`), "project_doc_max_bytes": []byte("0"), "notify": []byte("[]"),
		"agents.enabled": off, "skills.include_instructions": off, "tools.experimental_request_user_input.enabled": off,
	}
	for name := range config.Servers {
		overrides["mcp_servers."+name+".enabled"] = off
	}
	for _, feature := range []string{
		"apps", "goals", "hooks", "image_generation", "memories", "multi_agent", "plugins",
		"shell_snapshot", "shell_tool", "sleep_tool", "tool_suggest", "view_image",
	} {
		overrides["features."+feature] = off
	}
	return overrides
}

// Summarize implements harness.Summarizer, with a thread that Codex never stores.
func (Harness) Summarize(ctx context.Context, spec harness.Spec, prompt string) (string, error) {
	spec.Session = bus.Session{}
	c, err := start(ctx, spec, func(c *conn, config settings, _ options) threadParams {
		model := spec.Agent.Model
		if model == "" && cmp.Or(config.Provider, "openai") == "openai" {
			model = c.smallModel(ctx)
		}
		return threadParams{
			Model: model, Ephemeral: true, ApprovalPolicy: never, Sandbox: "read-only", Environments: []jsonrpc.Empty{},
			Instructions: "Answer in plain text.", Config: toolless(config),
		}
	})
	if err != nil {
		return "", err
	}
	defer c.Discard()
	return harness.Answer(ctx, c, prompt)
}

// smallModel gives the newest of OpenAI's small models that the account has, or "" for the configured one.
func (c *conn) smallModel(ctx context.Context) string {
	models, _ := jsonrpc.Call[struct{ Data []struct{ Model string } }](ctx, &c.peer, "model/list", jsonrpc.Empty{})
	for _, entry := range models.Data {
		if strings.HasSuffix(entry.Model, "-luna") || strings.HasSuffix(entry.Model, "-mini") {
			return entry.Model
		}
	}
	return ""
}
