package claude

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"supercode/bus"
	"supercode/handlers/harness"
)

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
	StartedAt  int64  `json:"startedAt"`  // in milliseconds
	PromptedAt int64  `json:"promptedAt"` // in milliseconds
	Version    string `json:"version"`

	// Job is set for a session that runs in the background, and Spare for a process that waits to become one.
	Job   string `json:"jobId"`
	Spare bool   `json:"spare"`
	// ParkedJob is set for a terminal whose conversation has moved to that job, under a new session id. It does not move back.
	ParkedJob string `json:"parkedJobId"`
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
	// A job is told its --name by the process that starts it.
	if e.NameSource == "user" || e.NameSource == "peer" && e.Job != "" {
		session.Name = e.Name
	}
	if transcript, stored := Transcript(home, e.Cwd, e.SessionID); stored || e.Cwd != "" {
		session.Transcript = transcript
	}
	return session
}
