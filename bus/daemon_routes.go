package bus

import (
	"time"
)

// The routes of the daemon as a whole, its bus and its store.
var (
	// DaemonStatus describes the running daemon.
	DaemonStatus = Route[None, Daemon]{Subject: "query.daemon"}
	// StopDaemon replies, then shuts the daemon down. It fails with Busy, naming
	// the agents, while a hosted turn runs.
	StopDaemon = Route[Shutdown, Daemon]{Subject: "ctl.daemon.stop", OwnerOnly: true}
	// BusAccess says how another process connects.
	BusAccess = Route[None, Access]{Subject: "query.bus", OwnerOnly: true}
	// BackUp writes the log, the turns' output and the private state to one new file.
	BackUp = Route[Backup, Backup]{Subject: "ctl.daemon.backup", OwnerOnly: true}
)

// Access is what a stock NATS client needs.
type Access struct {
	URL      string `json:"url"`
	User     string `json:"user"`
	Password string `json:"password"`
	// JetStreamPrefix takes the place of $JS.API.
	JetStreamPrefix string `json:"jetstream_prefix"`
}

// Backup is a backup file. A request gives only the path, which is absolute.
type Backup struct {
	Path   string `json:"path"`
	Events uint64 `json:"events,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
}

// Daemon describes the running daemon.
type Daemon struct {
	PID     int       `json:"pid"`
	Version string    `json:"version"`
	Events  uint64    `json:"events"`
	Machine string    `json:"machine"`
	Home    string    `json:"home"`
	Since   time.Time `json:"since"`
}

// Shutdown says what to do about running turns.
type Shutdown struct {
	Force    bool `json:"force,omitempty"`     // cut them short
	WhenIdle bool `json:"when_idle,omitempty"` // wait for them
	// Keep leaves hosted agents running for the next daemon, so nothing is cut short and nothing refused.
	Keep bool `json:"keep,omitempty"`
	// Waiter is an _INBOX subject to which the caller subscribes while it waits. If it gives up, the daemon stays.
	Waiter string `json:"waiter,omitempty"`
}
