package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

const serverName = "supercode"

// open shakes hands, and loads the session or starts one.
func (c *conn) open(ctx context.Context, spec harness.Spec) error {
	program := c.argv[0]
	agent, err := jsonrpc.Call[initializeResult](ctx, &c.peer, "initialize", initializeParams{Version: protocolVersion})
	if err != nil {
		return fmt.Errorf("%s did not start as an ACP agent: %w", program, err)
	}
	if agent.ProtocolVersion != protocolVersion {
		return fmt.Errorf("%s speaks version %d of ACP, and supercode only version %d", program, agent.ProtocolVersion, protocolVersion)
	}
	can := agent.AgentCapabilities
	c.can.Resume, c.can.Images = can.LoadSession, can.PromptCapabilities.Image

	want := sessionParams{ID: spec.Session.ID, Cwd: spec.Agent.Cwd, Servers: servers(spec)}
	var opened sessionResult
	resume := want.ID != "" && can.LoadSession
	if resume {
		opened, err = jsonrpc.Call[sessionResult](ctx, &c.peer, "session/load", want)
		resume = err == nil || !c.lost(ctx, err, want.ID, can.SessionCapabilities.List != nil)
	}
	if !resume {
		want.ID = ""
		opened, err = jsonrpc.Call[sessionResult](ctx, &c.peer, "session/new", want)
	}
	if refusal(err).Code == authRequired {
		remedy := "run it once by hand to log in, or give the agent a key with --env"
		if agent.AgentInfo.Name == geminiAgent {
			remedy = geminiLogin
		}
		return fmt.Errorf("%s is %w; %s: %s", program, harness.ErrLoggedOut, remedy, explain(err))
	}
	if err != nil {
		return fmt.Errorf("%s cannot open the session: %s", program, explain(err))
	}
	id := cmp.Or(want.ID, opened.SessionID)
	if id == "" {
		return fmt.Errorf("%s gave its session no id, which ACP requires", program)
	}
	model, err := c.chooseModel(ctx, id, opened)
	if err != nil {
		return fmt.Errorf("%s refuses the model %q: %s", program, c.model, explain(err))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.session.ID, c.session.Model = id, cmp.Or(c.session.Model, model)
	c.dialect = dialectOf(agent.AgentInfo.Name, spec, id)
	if c.home != "" {
		c.session.Transcript = geminiTranscript(c.home, id)
	}
	if resume {
		c.cost = -1
	}
	return nil
}

func servers(spec harness.Spec) []mcpServer {
	if len(spec.MCP) == 0 {
		return []mcpServer{}
	}
	server := mcpServer{Name: serverName, Command: spec.MCP[0], Args: spec.MCP[1:], Env: []variable{}}
	for name, value := range spec.MCPEnv {
		server.Env = append(server.Env, variable{name, value})
	}
	return []mcpServer{server}
}

// lost reports whether a load failed because the agent has no such session.
// Any other failure must not cost the agent its conversation.
func (c *conn) lost(ctx context.Context, err error, id string, lists bool) bool {
	text := strings.ToLower(explain(err))
	signs := []string{"session not found", "invalid session identifier", "no previous sessions"}
	if refusal(err).Code == notFound || slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) }) {
		return true
	}
	type session struct{ SessionID string }
	type page struct {
		Sessions   []session
		NextCursor string
	}
	for cursor := ""; lists; {
		listed, err := jsonrpc.Call[page](ctx, &c.peer, "session/list", params{Cursor: cursor})
		if err != nil || slices.Contains(listed.Sessions, session{id}) {
			break
		}
		if cursor = listed.NextCursor; cursor == "" {
			return true
		}
	}
	return false
}

// chooseModel sets the command's model, if it has one, and gives the model that the session came with.
func (c *conn) chooseModel(ctx context.Context, id string, opened sessionResult) (string, error) {
	current, method, choice := opened.Models.CurrentModelID, "session/set_model", params{Session: id, Model: c.model}
	for _, option := range opened.ConfigOptions {
		if option.Category == "model" {
			current, method = harness.Parse[string](option.CurrentValue), "session/set_config_option"
			choice = params{Session: id, Option: option.ID, Value: c.model}
		}
	}
	if c.model == "" || c.model == current {
		return current, nil
	}
	_, err := jsonrpc.Call[jsonrpc.Empty](ctx, &c.peer, method, choice)
	return current, err
}
