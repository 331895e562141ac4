package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

const gemini = "gemini"

// Gemini is Gemini CLI, hosted through `gemini --acp`. A second prompt would cancel its turn, so it cannot be steered.
type Gemini struct{}

// Info implements harness.Harness.
func (Gemini) Info() harness.Info {
	can := harness.AllCapabilities()
	can.Steer = false
	return harness.Info{
		Name:         gemini,
		Program:      gemini,
		Capabilities: can,
		Tools:        true,
		MayLackTools: true, // in a folder that its user has not trusted
		Variables:    []string{"GEMINI_", "GOOGLE_"},
		Identity:     []string{"GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH"},
		Promptless:   geminiPromptless,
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
	home := h.Home(spec.Getenv)
	return start(ctx, spec, dialect{
		info: h.Info(), argv: append(argv, spec.Agent.Args...), home: home,
		transcript: func(id string) string { return geminiTranscript(home, id) },
		reader:     h,
	})
}

// geminiThought parts a thought from the subject in bold that heads it, even if that is empty.
func geminiThought(thought string) (subject, text string) {
	if head, text, headed := strings.Cut(thought, "**\n"); headed && strings.HasPrefix(head, "**") {
		return head[2:], text
	}
	return "", thought
}

// geminiCall gives a tool's name, which leads the call's id, and what the title
// tells of its input. Gemini sends neither by itself. A command's title is the command.
func geminiCall(u update, title string) (name string, input json.RawMessage) {
	name, _, named := strings.Cut(u.ToolCallID, "__")
	if !named {
		return title, nil
	}
	field := "description"
	if u.Kind == "execute" {
		field = "command"
	}
	input, _ = bus.Encode(map[string]string{field: title}) // a string always encodes
	return name, input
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
	return identify(gemini, "--acp", h.Home(getenv), host, getenv)
}
