package codex

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/jsonrpc"
)

// toolless is the configuration of a thread that can only talk. Each member's zero value switches something off.
type toolless struct {
	Servers      map[string]mcpServer `json:"mcp_servers"`
	Features     map[string]bool      `json:"features"`
	WebSearch    string               `json:"web_search"`
	Agents       bool                 `json:"agents.enabled"`
	Questions    bool                 `json:"tools.experimental_request_user_input.enabled"`
	Skills       bool                 `json:"skills.include_instructions"`
	ProjectBytes int                  `json:"project_doc_max_bytes"`
	Notify       [0]string            `json:"notify"`
}

// Summarize implements harness.Summarizer, with a thread that Codex never stores.
func (Harness) Summarize(ctx context.Context, spec harness.Spec, prompt string) (string, error) {
	spec.Session = bus.Session{}
	c, err := start(ctx, spec, func(c *conn, config settings, _ options) threadParams {
		off := &toolless{Servers: map[string]mcpServer{}, Features: map[string]bool{}, WebSearch: "disabled"}
		for name := range config.Servers {
			off.Servers[name] = mcpServer{}
		}
		for feature := range strings.FieldsSeq("apps goals hooks image_generation memories multi_agent plugins " +
			"shell_snapshot shell_tool sleep_tool tool_suggest unbounded_connection_retries view_image") {
			off.Features[feature] = false
		}
		model := spec.Agent.Model
		if model == "" && cmp.Or(config.Provider, "openai") == "openai" {
			model = c.smallModel(ctx)
		}
		return threadParams{
			Model: model, Ephemeral: true, ApprovalPolicy: never, Sandbox: "read-only", Environments: []jsonrpc.Empty{},
			Instructions: "Answer in plain text.", Config: threadConfig{toolless: off},
		}
	})
	if err != nil {
		return "", err
	}
	defer func() {
		c.shutDown()
		for range c.Events() {
		}
	}()
	if _, err := c.Submit(ctx, harness.Input{ID: "prompt", Text: prompt}); err != nil {
		return "", err
	}
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case event, open := <-c.Events():
			switch {
			case !open:
				return "", c.Err()
			case event.Kind == bus.TurnEnded && event.End.Status == bus.TurnCompleted:
				return event.End.Text, nil
			case event.Kind == bus.TurnEnded:
				return "", fmt.Errorf("the summary was %s: %s", event.End.Status, event.End.Error)
			}
		}
	}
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
