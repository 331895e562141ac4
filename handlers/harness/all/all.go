// Package all is the one table of the harnesses that supercode knows.
package all

import (
	"cmp"
	"fmt"
	"strings"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
	"supercode/handlers/harness/acp"
	"supercode/handlers/harness/claude"
	"supercode/handlers/harness/codex"
	"supercode/handlers/harness/opencode"
	"supercode/handlers/harness/pi"
)

// Harnesses gives every harness, in the order in which they are shown.
func Harnesses() []harness.Harness {
	return []harness.Harness{
		claude.Harness{},
		codex.Harness{},
		pi.Harness{},
		opencode.Harness{},
		acp.Gemini{},
		acp.Generic{},
	}
}

// Find gives the harness of that name, in any letter case. Its program's name
// will do as well, so "claude" finds "claude-code".
func Find(name string) (harness.Harness, error) {
	wanted := strings.ToLower(strings.TrimSpace(name))
	var names []string
	for _, h := range Harnesses() {
		info := h.Info()
		if wanted != "" && (wanted == info.Name || wanted == info.Program) {
			return h, nil
		}
		names = append(names, info.Name)
	}
	return nil, fmt.Errorf("no harness is named %q; choose one of %s", name, strings.Join(names, ", "))
}

// InfoOf gives what is known of a harness, which is nothing if the name is none.
func InfoOf(name string) (info harness.Info) {
	if h, err := Find(name); err == nil {
		info = h.Info()
	}
	return info
}

// ResultBudget is how much mail fits in the result of one tool call of that harness.
func ResultBudget(name string) int {
	return min(cmp.Or(InfoOf(name).ToolResultBytes, bus.MaxShownBatch), bus.MaxShownBatch) - envelope.Frame
}
