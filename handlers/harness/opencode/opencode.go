// Package opencode holds all that we know of OpenCode. Versions 1 and 2 have one command and
// much the same ideas, but different HTTP APIs. The files that begin with v1 and v2 hold those.
package opencode

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/plugin"
	"supercode/handlers/harness/stdio"
)

// Name is the harness's name, as in --harness, and its program's.
const Name = "opencode"

const loginCommand = "opencode auth login"

// Harness is OpenCode, hosted through a private `opencode serve`.
type Harness struct{}

// Info implements harness.Harness.
func (Harness) Info() harness.Info {
	return harness.Info{
		Name:            Name,
		Program:         Name,
		Capabilities:    harness.AllCapabilities(),
		Tools:           true,
		ToolResultBytes: 50 << 10,
		Variables:       append(stdio.ProviderVariables(), "OPENCODE_"),
		Identity:        append([]string{"OPENCODE", "OPENCODE_PID", "OPENCODE_CLIENT", sessionVariable}, passwordVariables...),
		SessionVariable: sessionVariable,
		CommandVariable: "OPENCODE_PID",
		Promptless:      func([]string) bool { return false },
	}
}

// Start implements harness.Harness.
func (h Harness) Start(ctx context.Context, spec harness.Spec) (harness.Conn, error) {
	s, err := startServer(ctx, spec)
	if err != nil {
		return nil, err
	}
	c := newConn(s, bus.Session{
		Harness: Name, Cwd: spec.Agent.Cwd, Home: h.Home(spec.Getenv), Model: spec.Agent.Model,
		Process: s.process.ID(), Guardian: s.process.Guardian(),
	})
	if err := c.open(ctx, spec); err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

// sessionVariable is set by version 2 for each command.
const sessionVariable = "OPENCODE_SESSION_ID"

// Home implements harness.Identifier.
func (Harness) Home(getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("XDG_DATA_HOME"), filepath.Join(getenv("HOME"), ".local", "share")), Name)
}

// Role implements harness.Identifier. Version 2 can also be run as opencode2.
func (Harness) Role(ancestor proc.Description) harness.Role {
	if name := strings.TrimSuffix(strings.TrimPrefix(ancestor.Name, "."), ".exe"); name == Name || name == Name+"2" {
		return harness.Host
	}
	return harness.Stranger
}

// Identify implements harness.Identifier.
func (h Harness) Identify(host proc.Description, getenv func(string) string, meta []byte) *bus.Session {
	// The daemon knows an agent's server by its pid, or by that of a wrapper further up.
	if args := host.Args(); getenv(harness.AgentVariable) != "" && (slices.Contains(args, "serve") || slices.Contains(args, "acp")) {
		return nil
	}
	session := stdio.ProcessSession(Name, h.Home(getenv), host, getenv)
	// One server of version 2 runs the commands of every terminal.
	id := cmp.Or(harness.Parse[struct {
		ID string `json:"ai.opencode/sessionID"`
	}](meta).ID, getenv(sessionVariable))
	if !harness.ValidID(id) {
		return session
	}
	session.ID = id
	terminals, _ := plugin.Entries(session.Home) // without them, a subagent is a session of its own
	for _, terminal := range terminals {
		if slices.Contains(terminal.Subagents, id) {
			session.ID = terminal.ID
		}
	}
	return session
}
