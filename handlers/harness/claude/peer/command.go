// Package peer holds what we know of Claude Code's cross-session messaging: how
// to run a process that does nothing but send and receive, what its hooks are
// asked, and the form in which replies and notices reach it.
package peer

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/claude"
)

// Claude Code's limits on messages between sessions.
const (
	// Burst is how many messages one process may send a session at once. After that it may send one every Refill.
	Burst  = 30
	Refill = 2 * time.Second
	// MaxUnread is how many messages, from all senders, wait in a session before it drops the next.
	MaxUnread = 50
	// NoticeDelay bounds how long after a send the notice of its hold or refusal comes.
	NoticeDelay = 2 * time.Second
	// DropDelay is how long a session gathers further drops before it reports them.
	DropDelay = 5 * time.Second
	// RepeatWindow is how long a session drops a message that repeats the same sender's last.
	RepeatWindow = 30 * time.Second
)

// HookPath is where, under Config.Endpoint, the hooks post.
const HookPath = "/hook"

const scheme = "uds:"

// Address is how SendMessage names the session that listens on socket. A name could be shared.
func Address(socket string) string { return scheme + strings.ReplaceAll(socket, "%", "%25") }

// PID gives the process after which a socket is named, or zero.
func PID(socket string) int {
	pid, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(socket), ".sock"))
	return pid
}

// Name gives sc-NAME-on-MACHINE in the characters that Claude Code leaves alone.
func Name(name, machine string) string {
	return "sc-" + cmp.Or(bus.Slug(name), "agent") + "-on-" + bus.Slug(machine)
}

// Program gives the command that runs the same Claude Code as process does.
// If that cannot be told, it gives the name to look up in PATH.
func Program(process bus.Process) []string {
	running, path, err := proc.Program(process)
	if err != nil || (claude.Harness{}).Role(running) != harness.Host {
		return []string{claude.Harness{}.Info().Program}
	}
	if args := running.Args(); len(args) > 1 && strings.HasSuffix(args[1], "/claude-code/cli.js") {
		return []string{path, args[1]}
	}
	return []string{path}
}

// Config says how to run a relay.
type Config struct {
	Program []string
	Path    string // its PATH
	Name    string
	// Dir is made for it, and is its home, its configuration and its workspace.
	Dir string
	// Sockets is the directory of its recipients' sockets. Its own goes there
	// too, since a session sends no notice to a socket anywhere else.
	Sockets string
	// Endpoint is the URL of its model and its hooks, and Key its credential for both.
	Endpoint, Key string
}

type settings struct {
	// Inbound lets in the replies of sessions in any permission mode. No model reads them here.
	Inbound string                 `json:"crossSessionInbound"`
	Hooks   map[string][]hookGroup `json:"hooks"`
}

type hookGroup struct {
	Hooks []httpHook `json:"hooks"`
}

type httpHook struct {
	Type      string            `json:"type"`
	URL       string            `json:"url"`
	Headers   map[string]string `json:"headers"`
	Timeout   int               `json:"timeout"` // seconds
	OnFailure string            `json:"onFailure"`
}

// command prepares Dir. The settings go in a file because they hold the key, and any user can read a command line.
func (c Config) command() (proc.Command, error) {
	gate := []hookGroup{{Hooks: []httpHook{{
		Type: "http", URL: c.Endpoint + HookPath, Headers: map[string]string{"x-api-key": c.Key}, Timeout: 60, OnFailure: "block",
	}}}}
	text, err := json.Marshal(settings{Inbound: "accept", Hooks: map[string][]hookGroup{PromptHook: gate, ToolHook: gate}})
	if err != nil {
		return proc.Command{}, err
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return proc.Command{}, err
	}
	file := filepath.Join(c.Dir, "relay.json")
	return proc.Command{
		Argv: append(c.Program[:len(c.Program):len(c.Program)],
			"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--name", c.Name,
			"--tools", Tool, "--permission-mode", "manual", "--setting-sources", "", "--settings", file,
			"--strict-mcp-config", "--no-session-persistence", "--system-prompt", "relay"),
		Dir: c.Dir,
		Env: map[string]string{
			"PATH": c.Path, "LANG": "C.UTF-8", "HOME": c.Dir, "CLAUDE_CONFIG_DIR": c.Dir, "XDG_RUNTIME_DIR": filepath.Dir(c.Sockets),
			"ANTHROPIC_BASE_URL": c.Endpoint, "ANTHROPIC_API_KEY": c.Key, "NO_PROXY": "127.0.0.1",
			"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
			"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
			"DISABLE_AUTOUPDATER": "1", "DISABLE_COMPACT": "1",
		},
	}, os.WriteFile(file, text, 0o600)
}
