package claude

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"supercode/bus"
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
func (Harness) Role(ancestor harness.Ancestor) harness.Role {
	switch name := ancestor.Name; {
	case name == program || name == "claude.exe":
		return harness.Host
	case name != "" && strings.Trim(name, "0123456789.") == "":
		// The native installer names the file after its version.
		if args := ancestor.Args(); len(args) > 0 && (filepath.Base(args[0]) == program || strings.Contains(args[0], "/claude/versions/")) {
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
func (h Harness) Identify(host harness.Ancestor, getenv func(string) string, _ []byte) *bus.Session {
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

// Registry gives the directory in which each live process keeps its Entry, as PID.json.
func Registry(home string) string { return filepath.Join(home, "sessions") }

// Entry is what a Claude Code process says of itself. One that was killed leaves it behind.
type Entry struct {
	PID        int    `json:"pid"`
	ProcStart  string `json:"procStart"`
	SessionID  string `json:"sessionId"`
	Cwd        string `json:"cwd"`
	Entrypoint string `json:"entrypoint"`
	Socket     string `json:"messagingSocketPath"`
	Name       string `json:"name"`
	NameSource string `json:"nameSource"`
	Status     string `json:"status"`
	WaitingFor string `json:"waitingFor"`
}

// ReadEntry reads a file of the Registry.
func ReadEntry(path string) (Entry, error) {
	var entry Entry
	text, err := os.ReadFile(path)
	if err != nil {
		return entry, err
	}
	if err := json.Unmarshal(text, &entry); err != nil {
		return entry, fmt.Errorf("%s: %w", path, err)
	}
	if !harness.ValidID(entry.SessionID) {
		return entry, fmt.Errorf("%s names no session", path)
	}
	return entry, nil
}

// Describes reports whether the entry is that process's, and not one of an
// earlier holder of its pid. Only on Linux is the start a number to compare.
func (e Entry) Describes(process bus.Process) bool {
	start, err := strconv.ParseUint(e.ProcStart, 10, 64)
	return e.PID == process.PID && (err != nil || start == process.Start)
}

// Session gives the session that the entry names, without its process, door and state.
func (e Entry) Session(home string) bus.Session {
	session := bus.Session{Harness: Name, ID: e.SessionID, Cwd: e.Cwd, Home: home, Socket: e.Socket}
	if e.NameSource == "user" {
		session.Name = e.Name
	}
	if transcript, stored := Transcript(home, e.Cwd, e.SessionID); stored || e.Cwd != "" {
		session.Transcript = transcript
	}
	return session
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
