package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

const (
	homeVariable    = "CODEX_HOME"
	threadVariable  = "CODEX_THREAD_ID"
	sessionVariable = "CODEX_SESSION_ID" // the thread's own id, or for a subagent its root's
)

// Home implements harness.Identifier.
func (Harness) Home(getenv func(string) string) string {
	return cmp.Or(getenv(homeVariable), filepath.Join(getenv("HOME"), ".codex"))
}

// Role implements harness.Identifier.
func (Harness) Role(ancestor proc.Description) harness.Role {
	switch name := ancestor.Name; {
	// A release's binary is named for its platform.
	case name == program, strings.HasPrefix(name, "codex-x86_64"), strings.HasPrefix(name, "codex-aarch64"):
		return harness.Host
	case strings.HasPrefix(name, "node"), name == "MainThread", name == "bun":
		if args := ancestor.Args(); len(args) > 1 && strings.TrimSuffix(filepath.Base(args[1]), ".js") == program {
			return harness.Wrapper
		}
	}
	return harness.Stranger
}

// sandbox reports whether the ancestor is the first process of Codex's Linux
// sandbox. A command in there sees nothing above it, so it stands in for Codex.
func sandbox(ancestor proc.Description) bool {
	return ancestor.PID == 1 && slices.Contains(ancestor.Args(), "--sandbox-policy-cwd")
}

// callMeta is the _meta of Codex's MCP calls.
type callMeta struct{ ThreadID, SessionID string }

// Identify implements harness.Identifier. A subagent speaks for the session that began it.
func (h Harness) Identify(host proc.Description, getenv func(string) string, meta []byte) *bus.Session {
	call := harness.Parse[callMeta](meta)
	thread, root := call.ThreadID, call.SessionID
	if thread == "" {
		thread, root = getenv(threadVariable), getenv(sessionVariable)
	}
	if thread == "" {
		return nil
	}
	session := &bus.Session{Harness: Name, ID: cmp.Or(root, thread), Home: h.Home(getenv)}
	if !sandbox(host) { // whose process ids mean nothing outside it
		session.Process = host.Process
	}
	return session
}
