// Package pi holds all that we know of the pi coding agent: its RPC mode and its transcripts.
package pi

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// Name is the harness's name, as in --harness, and its program's.
const Name = "pi"

const loginCommand = "pi, and then /login"

// Harness is pi, hosted through `pi --mode rpc`.
type Harness struct{}

// Info implements harness.Harness.
func (Harness) Info() harness.Info {
	return harness.Info{
		Name:            Name,
		Program:         Name,
		Capabilities:    harness.AllCapabilities(),
		Tools:           true,
		MayLackTools:    true, // under --no-mcp, or an extension that replaces its MCP
		ToolResultBytes: 20 << 10,
		Variables:       append(stdio.ProviderVariables(), "PI_"),
		Identity:        []string{"PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL"},
		SessionVariable: "PI_SESSION_ID",
		Promptless:      func([]string) bool { return true },
	}
}

// Start implements harness.Harness.
func (h Harness) Start(ctx context.Context, spec harness.Spec) (harness.Conn, error) {
	path := filepath.Join(spec.Scratch, "supercode-pi.js")
	source := extensionSettings{MCP: spec.MCP, MCPEnv: spec.MCPEnv}.extension(hostedScript)
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		return nil, err
	}
	home := h.Home(spec.Getenv)
	argv := slices.Concat([]string{Name, "--mode", "rpc", "--extension", path}, modelArgs(spec.Agent), spec.Agent.Args)
	if transcript := stored(home, spec.Session); transcript != "" {
		argv = append(argv, "--session", transcript)
	}
	process, err := spec.Launch(proc.Command{Argv: argv, Env: spec.Env, Dir: spec.Agent.Cwd})
	if err != nil {
		return nil, err
	}
	c := newConn(process, bus.Session{
		Harness: Name, Cwd: spec.Agent.Cwd, Home: home, Process: process.ID(), Guardian: process.Guardian(), Promptless: true,
	})
	select {
	case <-c.ready:
		err = c.unfit()
	case <-c.Ended:
		err = c.Err()
	case <-ctx.Done():
		err = fmt.Errorf("pi did not start: %w", ctx.Err())
	}
	if err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

func modelArgs(agent bus.Agent) []string {
	if agent.Model == "" {
		return nil
	}
	return []string{"--model", agent.Model}
}

// stored gives the session's transcript, if there is one. pi writes none before its first input.
func stored(home string, session bus.Session) string {
	if session.ID == "" {
		return ""
	}
	paths, _ := filepath.Glob(filepath.Join(home, "sessions", "*", "*_"+session.ID+".jsonl"))
	for _, path := range append([]string{session.Transcript}, paths...) {
		if harness.TranscriptEnd(path) > 0 {
			return path
		}
	}
	return ""
}

// Summarize implements harness.Summarizer. pi has no notion of a small model, so the default is the session's.
func (Harness) Summarize(ctx context.Context, spec harness.Spec, prompt string) (string, error) {
	spec.Agent.Model = cmp.Or(spec.Agent.Model, spec.Session.Model)
	argv := append([]string{
		Name, "--print", "--no-session", "--no-tools", "--no-extensions", "--no-skills", "--no-prompt-templates",
		"--no-context-files", "--system-prompt", "Answer in plain text.",
	}, modelArgs(spec.Agent)...)
	return stdio.Once(ctx, spec.Launch, proc.Command{Argv: argv, Env: spec.Env, Dir: spec.Agent.Cwd}, prompt)
}

// Home implements harness.Identifier.
func (Harness) Home(getenv func(string) string) string {
	return cmp.Or(getenv("PI_CODING_AGENT_DIR"), filepath.Join(getenv("HOME"), ".pi", "agent"))
}

// Role implements harness.Identifier. pi retitles its process, which on macOS changes only the command line.
func (Harness) Role(ancestor proc.Description) harness.Role {
	if ancestor.Name == Name || ancestor.Name == "node" && slices.Index(ancestor.Args(), Name) == 0 {
		return harness.Host
	}
	return harness.Stranger
}

// Identify implements harness.Identifier.
func (h Harness) Identify(host proc.Description, getenv func(string) string, _ []byte) *bus.Session {
	if getenv("PI_CODING_AGENT") == "" {
		return nil
	}
	session := stdio.ProcessSession(Name, h.Home(getenv), host, getenv)
	if id := getenv("PI_SESSION_ID"); harness.ValidID(id) {
		session.ID, session.Transcript = id, getenv("PI_SESSION_FILE")
	}
	session.Promptless = true
	return session
}
