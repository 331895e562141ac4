// Package codex holds all that we know of OpenAI's Codex: its app-server
// protocol, its transcripts, and how its sessions look from the inside.
package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"time"

	"supercode/bus/sys/proc"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// Name is the harness's name, as in --harness.
const Name = "codex"

const program = "codex"

// directTools has Codex offer our MCP tools to the model itself. It would otherwise have to search for them, and in
// code mode call them from a script, which can return before an answer comes and then gives it to nobody.
var directTools = []string{"deferred", "code_mode"}

// Harness is Codex, hosted through `codex app-server`.
type Harness struct{}

// Info implements harness.Harness.
func (Harness) Info() harness.Info {
	return harness.Info{
		Name:         Name,
		Program:      program,
		Capabilities: harness.AllCapabilities(),
		Tools:        true,
		ShellWait:    8 * time.Second, // it yields after 10 s
		// A model that Codex does not know gets the least.
		ToolResultBytes: 10_000,
		Variables:       []string{"CODEX_", "OPENAI_", "AZURE_OPENAI_"},
		Identity: []string{
			threadVariable, sessionVariable, "CODEX_TOOL_CALL_ID", "CODEX_PERMISSION_PROFILE",
			"CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_CI", "CODEX_VERSION", "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
		},
		SessionVariable: sessionVariable,
		Promptless:      func(args []string) bool { return knownOptions(args).promptless() },
		Sandboxed:       func(args []string) bool { return knownOptions(args).sandboxed() },
	}
}

// Start implements harness.Harness.
func (Harness) Start(ctx context.Context, spec harness.Spec) (harness.Conn, error) {
	c, err := start(ctx, spec, func(_ *conn, config settings, options options) threadParams {
		return agentThread(spec, config, options)
	}, "-c", noInterruptNote)
	if err != nil {
		return nil, err
	}
	c.notesInterrupts = true
	return c, nil
}

// start runs an app-server and opens on it the thread that describe gives.
func start(ctx context.Context, spec harness.Spec, describe func(*conn, settings, options) threadParams, flags ...string) (*conn, error) {
	options, err := parseArgs(spec.Agent.Args)
	if err != nil {
		return nil, err
	}
	argv := append([]string{program, "app-server",
		// Or a steer would throw away the text that the model is writing.
		"-c", "features.instant_interrupt=false",
		// Or a turn whose model is out of reach would never end.
		"-c", "features.unbounded_connection_retries=false",
		// Or some releases would not record which commands still run.
		"-c", "features.command_sessions_world_state=true",
	}, append(flags, options.serverArgs()...)...)
	process, err := spec.Launch(proc.Command{Argv: argv, Env: spec.Env, Dir: spec.Agent.Cwd})
	if err != nil {
		return nil, err
	}
	c := newConn(process)
	config, err := c.greet(ctx, spec)
	if err == nil {
		err = c.open(ctx, spec, describe(c, config, options))
	}
	if err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

// greet shakes hands, and makes sure that Codex has a way to reach its model.
func (c *conn) greet(ctx context.Context, spec harness.Spec) (settings, error) {
	home, err := initialize(ctx, &c.peer)
	if err != nil {
		return settings{}, fmt.Errorf("codex did not start: %w", err)
	}
	c.session.Home = home
	read, err := jsonrpc.Call[struct{ Config settings }](ctx, &c.peer, "config/read", configParams{Cwd: spec.Agent.Cwd})
	if err != nil {
		return settings{}, fmt.Errorf("codex cannot read its configuration: %w", err)
	}
	config := read.Config
	if key := config.Providers[config.Provider].KeyVariable; key != "" && strings.TrimSpace(spec.Env[key]) == "" {
		return config, fmt.Errorf("codex is %w: its model provider %q needs %s, which the agent's environment lacks; create the agent with --env %[3]s", harness.ErrLoggedOut, config.Provider, key)
	}
	login, err := jsonrpc.Call[account](ctx, &c.peer, "account/read", jsonrpc.Empty{})
	if err == nil && login.Required && login.Account == nil {
		err = errors.New("codex is logged out; run `codex login`")
	}
	return config, err
}

// agentThread describes an agent's thread.
func agentThread(spec harness.Spec, config settings, options options) threadParams {
	params := threadParams{
		Model:          cmp.Or(options.model, spec.Agent.Model),
		ApprovalPolicy: options.approval,
		Sandbox:        options.sandbox,
		Reviewer:       options.reviewer,
	}
	if spec.Agent.Unattended {
		// The sandbox stays. With nobody to ask, the read-only default of an untrusted directory would allow no work.
		params.ApprovalPolicy = never
		if params.Sandbox == "" && config.Sandbox == "" && config.Permissions == "" {
			params.Sandbox = workspaceWrite
		}
	}
	if len(options.dirs) > 0 {
		params.Roots = []string{spec.Agent.Cwd}
		for _, dir := range options.dirs {
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(spec.Agent.Cwd, dir)
			}
			params.Roots = append(params.Roots, dir)
		}
	}
	if len(spec.MCP) > 0 {
		server, _ := json.Marshal(mcpServer{ // strings always marshal
			Command: spec.MCP[0], Args: spec.MCP[1:], Env: spec.MCPEnv, Inherit: []string{homeVariable},
			Enabled: true, Required: true, Approval: "approve", OmitFrom: directTools,
		})
		params.Config = threadConfig{"mcp_servers.supercode": server}
	}
	return params
}

// open resumes the session's thread, or starts one if Codex has none of that id.
func (c *conn) open(ctx context.Context, spec harness.Spec, params threadParams) error {
	var opened threadResult
	var err error
	if spec.Session.ID != "" {
		resume := params
		resume.Thread, resume.Cwd, resume.ExcludeTurns = spec.Session.ID, spec.Agent.Cwd, true
		c.own(thread{ID: resume.Thread})
		opened, err = jsonrpc.Call[threadResult](ctx, &c.peer, "thread/resume", resume)
	}
	if spec.Session.ID == "" || refused(err, "no rollout found", "invalid session id") || err != nil && emptied(spec.Session.Transcript) {
		// The process's directory is the thread's. Naming it would make Codex record it as trusted.
		opened, err = jsonrpc.Call[threadResult](ctx, &c.peer, "thread/start", params)
	}
	if refused(err, "already has an active writer") {
		return harness.HeldError{Err: fmt.Errorf("session %s is open in another Codex; close it there: %w", spec.Session.ID, err)}
	}
	if err != nil {
		return fmt.Errorf("codex cannot open the session: %w", err)
	}
	c.own(opened.Thread)
	c.session.ID, c.session.Transcript = opened.Thread.ID, opened.Thread.Path
	c.session.Cwd, c.session.Model = opened.Cwd, opened.Model
	c.session = opened.apply(c.session)
	return nil
}

// emptied reports whether a transcript has no bytes, as a power loss can leave it.
func emptied(transcript string) bool {
	info, err := os.Stat(transcript)
	return err == nil && info.Size() == 0
}
