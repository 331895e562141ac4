package acp

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

const (
	openCode         = "opencode"
	passwordVariable = "OPENCODE_SERVER_PASSWORD"
)

// OpenCode is hosted through `opencode acp` and the HTTP server that comes with it.
type OpenCode struct{}

// Info implements harness.Harness.
func (OpenCode) Info() harness.Info {
	return harness.Info{
		Name:         openCode,
		Program:      openCode,
		Capabilities: harness.AllCapabilities(),
		Tools:        true,
		Variables:    append(stdio.ProviderVariables(), "OPENCODE_"),
		Identity:     []string{"OPENCODE", "OPENCODE_PID", "OPENCODE_CLIENT", passwordVariable},
		Promptless:   func([]string) bool { return false },
	}
}

// Start implements harness.Harness.
func (h OpenCode) Start(ctx context.Context, spec harness.Spec) (harness.Conn, error) {
	port, chosen, err := serverPort(spec.Agent.Args)
	if err != nil {
		return nil, err
	}
	argv := []string{openCode, "acp", "--hostname", "127.0.0.1"}
	if !chosen {
		argv = append(argv, "--port", port)
	}
	return start(ctx, spec, dialect{
		info: h.Info(), argv: append(argv, spec.Agent.Args...), port: port,
		home: h.Home(spec.Getenv), model: spec.Agent.Model,
	})
}

// Home implements harness.Identifier.
func (OpenCode) Home(getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("XDG_DATA_HOME"), filepath.Join(getenv("HOME"), ".local", "share")), openCode)
}

// Role implements harness.Identifier.
func (OpenCode) Role(ancestor proc.Description) harness.Role {
	if strings.TrimSuffix(strings.TrimPrefix(ancestor.Name, "."), ".exe") == openCode {
		return harness.Host
	}
	return harness.Stranger
}

// Identify implements harness.Identifier.
func (h OpenCode) Identify(host proc.Description, getenv func(string) string, _ []byte) *bus.Session {
	return identify(openCode, "acp", h.Home(getenv), host, getenv)
}

// identify names a session after its process. One that serves ACP for an agent
// is left unnamed, since the daemon knows it by pid, perhaps that of a wrapper further up.
func identify(name, serving, home string, host proc.Description, getenv func(string) string) *bus.Session {
	if getenv(harness.AgentVariable) != "" && slices.Contains(host.Args(), serving) {
		return nil
	}
	return stdio.ProcessSession(name, home, host, getenv)
}
