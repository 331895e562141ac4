package bus

// NotifyFlag gives supercoded a file descriptor on which it reports its start,
// as one StartupNote a line, and which it then closes.
const NotifyFlag = "notify-fd"

// StartupNote is one line of a daemon's report. Ready or Error is the last.
type StartupNote struct {
	Progress string `json:"progress,omitempty"` // of a slow step, for a person
	// Ready says that a daemon answers on the socket: this one, or one that was there first.
	Ready bool   `json:"ready,omitempty"`
	Error string `json:"error,omitempty"`
}
