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
	gemini      = "gemini"
	geminiAgent = "gemini-cli" // its name in the protocol
	geminiLogin = "set GEMINI_API_KEY, or run `gemini` to log in with an organization's account (it serves no personal Google account)"
)

// Gemini is Gemini CLI, hosted through `gemini --acp`. A second prompt would cancel its turn, so it cannot be steered.
type Gemini struct{}

// Info implements harness.Harness.
func (Gemini) Info() harness.Info {
	can := harness.AllCapabilities()
	can.Steer = false
	return harness.Info{
		Name:            gemini,
		Program:         gemini,
		Capabilities:    can,
		Tools:           true,
		MayLackTools:    true, // in a folder that its user has not trusted
		ToolResultBytes: 32 << 10,
		Variables:       []string{"GEMINI_", "GOOGLE_"},
		Identity:        []string{"GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH"},
		CommandVariable: "GEMINI_CLI",
		Promptless:      geminiPromptless,
	}
}

func geminiPromptless(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"-y", "--yolo", "--yolo=true", "yolo", "--approval-mode=yolo"}, arg)
	})
}

// Start implements harness.Harness.
func (h Gemini) Start(ctx context.Context, spec harness.Spec) (harness.Conn, error) {
	argv := []string{gemini, "--acp"}
	if spec.Agent.Model != "" {
		argv = append(argv, "--model", spec.Agent.Model)
	}
	return start(ctx, spec, command{info: h.Info(), argv: append(argv, spec.Agent.Args...), home: h.Home(spec.Getenv)})
}

// Home implements harness.Identifier.
func (Gemini) Home(getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("GEMINI_CLI_HOME"), getenv("HOME")), ".gemini")
}

// Role implements harness.Identifier.
func (Gemini) Role(ancestor proc.Description) harness.Role {
	if name := ancestor.Name; name != gemini && name != "MainThread" && !strings.HasPrefix(name, "node") {
		return harness.Stranger
	}
	for i, arg := range ancestor.Args() {
		if strings.TrimSuffix(filepath.Base(arg), ".js") == gemini {
			return harness.Host
		}
		if i > 0 && !strings.HasPrefix(arg, "-") {
			break // some other script
		}
	}
	return harness.Stranger
}

// Identify implements harness.Identifier.
func (h Gemini) Identify(host proc.Description, getenv func(string) string, _ []byte) *bus.Session {
	// The daemon knows an agent's process by its pid, or by that of a wrapper further up.
	if getenv(harness.AgentVariable) != "" && slices.Contains(host.Args(), "--acp") {
		return nil
	}
	return stdio.ProcessSession(gemini, h.Home(getenv), host, getenv)
}
