package claude

import (
	"path/filepath"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Home implements harness.Identifier.
func (Harness) Home(getenv func(string) string) string {
	if dir := getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		return filepath.Clean(dir)
	}
	return filepath.Join(getenv("HOME"), ".claude")
}

// Role implements harness.Identifier.
func (Harness) Role(ancestor proc.Description) harness.Role {
	switch name := ancestor.Name; {
	case name == program || name == "claude.exe":
		return harness.Host
	case name != "" && strings.Trim(name, "0123456789.") == "":
		// The native installer names the file after its version. A background session retitles itself.
		if args := ancestor.Args(); len(args) > 0 && (filepath.Base(args[0]) == program || strings.HasPrefix(args[0], program+" bg-") || strings.Contains(args[0], "/claude/versions/")) {
			return harness.Host
		}
	case name == "node" || name == "bun" || name == "MainThread":
		switch args := ancestor.Args(); {
		case len(args) < 2:
		case strings.HasSuffix(args[1], "/claude-code/cli.js"):
			return harness.Host
		case strings.HasSuffix(args[1], "/claude-code/cli-wrapper.cjs"):
			return harness.Wrapper
		}
	}
	return harness.Stranger
}

// Identify implements harness.Identifier. The registry comes first because an
// MCP server outlives /clear, and its variables then name the old session.
func (h Harness) Identify(host proc.Description, getenv func(string) string, _ []byte) *bus.Session {
	home, pid := h.Home(getenv), strconv.Itoa(host.PID)
	entry, err := ReadEntry(filepath.Join(Registry(home), pid+".json"))
	if err != nil || !entry.Describes(host.Process) {
		entry = Entry{SessionID: getenv("CLAUDE_CODE_SESSION_ID"), Cwd: getenv("CLAUDE_PROJECT_DIR")}
		if owner := getenv("CLAUDE_PID"); !harness.ValidID(entry.SessionID) || owner != "" && owner != pid {
			return nil
		}
	}
	session := entry.Session(home)
	session.Process = host.Process
	return &session
}
