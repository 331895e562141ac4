// Package claude holds all that we know of Claude Code: hosting it over
// stream-json, its registry of live sessions and its transcripts.
package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Name is the harness's name in addresses and in --harness.
const Name = "claude-code"

const (
	program    = "claude"
	mcpServer  = "supercode"
	bypassMode = "bypassPermissions"
)

// Harness is Claude Code.
type Harness struct{}

// Info implements harness.Harness.
func (Harness) Info() harness.Info {
	return harness.Info{
		Name:         Name,
		Program:      program,
		Capabilities: harness.AllCapabilities(),
		Tools:        true,
		// Past 30,000 characters of a command's output, or 50,000 of an MCP tool's, the model gets a preview and a path.
		ToolResultBytes: 30_000,
		Variables: []string{
			"ANTHROPIC_", "CLAUDE_", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT", "MAX_THINKING_TOKENS", "MAX_MCP_OUTPUT_TOKENS",
			"BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_", "API_TIMEOUT_MS", "ENABLE_TOOL_SEARCH", "DO_NOT_TRACK",
			"DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_GROWTHBOOK", "DISABLE_PROMPT_CACHING",
			"AWS_REGION", "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK", "CLOUD_ML_REGION", "VERTEX_REGION_",
		},
		Identity: []string{
			"CLAUDECODE", "CLAUDE_PID", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
			"CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_EXECPATH",
			"CLAUDE_CODE_SSE_PORT", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_EFFORT", "CLAUDE_CODE_CHILD_NOTES_DIR",
			"CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
		},
		SessionVariable: "CLAUDE_CODE_SESSION_ID",
		Promptless:      promptless,
	}
}

func promptless(args []string) bool { return bypasses(args) || settings{}.freeShell(args) }

func bypasses(args []string) bool {
	return harness.Option(args, modeOption) == bypassMode || slices.Contains(args, "--dangerously-skip-permissions")
}

// Start implements harness.Harness.
func (h Harness) Start(ctx context.Context, spec harness.Spec) (harness.Conn, error) {
	args, err := agentArgs(spec)
	if err != nil {
		return nil, err
	}
	session, stored := h.locate(spec)
	if stored {
		c, err := open(ctx, spec, session, append([]string{"--resume", session.ID}, args...))
		if err == nil {
			return c, nil
		}
		if !strings.Contains(err.Error(), "No conversation found") {
			return nil, err
		}
		// The file holds no message, so Claude Code will neither resume its id nor use it again.
		session.ID = uuid.NewString()
		session.Transcript, _ = Transcript(session.Home, session.Cwd, session.ID)
	}
	c, err := open(ctx, spec, session, append([]string{"--session-id", session.ID}, args...))
	if err != nil {
		return nil, err
	}
	return c, nil
}

// locate gives the session that spec names, or a new one, and whether it has a transcript.
func (h Harness) locate(spec harness.Spec) (session bus.Session, stored bool) {
	session = bus.Session{Harness: Name, ID: spec.Session.ID, Cwd: spec.Agent.Cwd, Model: spec.Agent.Model}
	session.Home = h.Home(spec.Getenv)
	if !filepath.IsAbs(session.Home) {
		session.Home = filepath.Join(session.Cwd, session.Home)
	}
	if uuid.Validate(session.ID) != nil {
		session.ID = uuid.NewString()
	}
	session.Transcript, stored = Transcript(session.Home, session.Cwd, session.ID)
	return session, stored
}

// agentArgs gives the arguments that follow from the agent. It names no
// permission mode, so the user's own settings and arguments decide that.
func agentArgs(spec harness.Spec) ([]string, error) {
	for _, arg := range spec.Agent.Args {
		switch flag, _, _ := strings.Cut(arg, "="); flag {
		case "--resume", "-r", "--continue", "-c", "--session-id", "--fork-session", "--no-session-persistence",
			"--input-format", "--output-format":
			return nil, fmt.Errorf("%s cannot be passed to a hosted Claude Code, whose session supercode starts and resumes; create the agent without it", flag)
		}
	}
	var args []string
	if spec.Agent.Model != "" {
		args = append(args, "--model="+spec.Agent.Model)
	}
	if len(spec.MCP) > 0 {
		type server struct {
			Command string            `json:"command"`
			Args    []string          `json:"args"`
			Env     map[string]string `json:"env,omitempty"`
			// AlwaysLoad saves the model a search for the tools before its first reply.
			AlwaysLoad bool `json:"alwaysLoad"`
		}
		config, err := json.Marshal(map[string]map[string]server{
			"mcpServers": {mcpServer: {Command: spec.MCP[0], Args: spec.MCP[1:], Env: spec.MCPEnv, AlwaysLoad: true}},
		})
		if err != nil {
			return nil, err
		}
		args = append(args, "--mcp-config="+string(config), "--allowedTools=mcp__"+mcpServer)
	}
	return append(args, spec.Agent.Args...), nil
}
