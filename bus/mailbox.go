package bus

import (
	"time"
)

// Door is how mail enters a session.
type Door string

// The doors.
const (
	RuntimeDoor   Door = "runtime"    // a process that the daemon hosts
	RelayDoor     Door = "relay"      // somebody's own Claude Code
	AppServerDoor Door = "app-server" // somebody's own Codex
	PluginDoor    Door = "plugin"     // somebody's own pi or OpenCode
	InboxDoor     Door = "inbox"      // none: the recipient must ask
	LinkDoor      Door = "link"       // another machine
)

// Activity is what a session is doing.
type Activity string

// The activities of a session.
const (
	SessionIdle    Activity = "idle"
	SessionBusy    Activity = "busy"
	SessionWaiting Activity = "waiting" // for an approval
	SessionPaused  Activity = "paused"  // for its model; only a row of `who` has this state
	SessionStopped Activity = "stopped" // an agent that mail would resume
	SessionGone    Activity = "gone"
)

// InTurn reports whether a turn is running.
func (a Activity) InTurn() bool { return a == SessionBusy || a == SessionWaiting }

// Live reports whether the session has a process.
func (a Activity) Live() bool { return a == SessionIdle || a.InTurn() }

// Process identifies a process for good: a reused pid has another start.
type Process struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"` // in the system's own unit
}

// Agent is a lasting name. With a harness, the daemon hosts its session.
type Agent struct {
	ID          string   `json:"id"` // its mailbox
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Harness     string   `json:"harness,omitempty"`
	Cwd         string   `json:"cwd,omitempty"`
	Model       string   `json:"model,omitempty"`
	Args        []string `json:"args,omitempty"`
	// ArgsFile names the private file that has its Args, which then are empty. Only in a log of format 1 are they in the event.
	ArgsFile string `json:"args_file,omitempty"`
	// Environment names its saved variables (see package home), which never enter the log.
	Environment string `json:"environment,omitempty"`
	// Unattended asks for its harness to run without permission prompts.
	Unattended bool `json:"unattended,omitempty"`
	// TerminalMode has it start in the permission mode of its owner's terminal, where a harness has another for programs.
	TerminalMode bool `json:"terminal_mode,omitempty"`
	// Promptless is true if it has no prompts for any reason: Unattended, its Args, or its harness.
	Promptless bool `json:"promptless,omitempty"`
	// Sandboxed is true if its harness keeps it in a sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Parent is the mailbox of the session that spawned it, if it is a worker.
	Parent string `json:"parent,omitempty"`
	// Slots is how many workers of its team may be in a turn at once.
	Slots int `json:"slots,omitempty"`
	// Unconfirmed is true of a worker that has more freedom than its parent, until a person says yes.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Worktree is its own branch and checkout, if it has one.
	Worktree Worktree `json:"worktree,omitzero"`
	// MaxTokens, if set, is how many it and all the workers under it may use.
	MaxTokens int64 `json:"max_tokens,omitempty"`
	// AcceptFrom lists the names whose mail it takes although it is Promptless.
	AcceptFrom []string `json:"accept_from,omitempty"`
	// Fallback is where it goes on at a usage limit.
	Fallback Fallback `json:"fallback,omitempty"`
}

// Session is one conversation of a harness, as last seen.
type Session struct {
	Harness    string `json:"harness"`
	ID         string `json:"session_id"`
	Name       string `json:"name,omitempty"` // its own, if its user gave it one
	Cwd        string `json:"cwd,omitempty"`
	Home       string `json:"home,omitempty"` // the harness home that stores it
	Transcript string `json:"transcript,omitempty"`
	// Offset is a place in the transcript before which no undelivered mail can be.
	Offset int64  `json:"offset,omitempty"`
	Model  string `json:"model,omitempty"`
	// CopiedUntil, in Unix milliseconds, is when it took over a conversation. Older records of its transcript are copies.
	CopiedUntil int64 `json:"copied_until,omitempty"`
	// Credential says what pays for its model, such as a subscription or a key's source. It holds no secret.
	Credential string `json:"credential,omitempty"`

	Process  Process `json:"process,omitzero"`
	Guardian Process `json:"guardian,omitzero"` // the top of its process tree: a runtime's guardian, or a shared app-server

	Door   Door   `json:"door"`
	Socket string `json:"socket,omitempty"` // where the door finds it
	// Steers is false if mail must wait for a running turn to end.
	Steers bool `json:"steers,omitempty"`
	// Promptless is true of a session that is known to run without permission prompts.
	Promptless bool `json:"promptless,omitempty"`
	// Sandboxed is true of one that is known to run in a sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Switchable is true of one that may run without prompts from one moment to the next, with nothing to show it.
	Switchable bool `json:"switchable,omitempty"`
	// Halted is where the log stood when the owner stopped it. Only later mail resumes it.
	Halted uint64 `json:"halted,omitempty"`

	State  Activity  `json:"state"`
	Reason string    `json:"reason,omitempty"` // why it is in that state, or why no door is open
	Since  time.Time `json:"since"`            // set by the writer when State changes
}

// Tokens counts a model's work.
type Tokens struct {
	Input  int64 `json:"input"` // cached input included
	Output int64 `json:"output"`
}

// Total is the input and the output together.
func (t Tokens) Total() int64 { return t.Input + t.Output }

// Peer is a row of `who`: a mailbox and the session behind it.
type Peer struct {
	Address     string    `json:"address"`
	Name        string    `json:"name"`
	Mailbox     string    `json:"mailbox"`
	Agent       string    `json:"agent"` // the agent's id; empty for an unnamed session
	Harness     string    `json:"harness"`
	SessionID   string    `json:"session_id"`
	PID         int       `json:"pid"`
	Cwd         string    `json:"cwd"`
	State       Activity  `json:"state"`
	Since       time.Time `json:"since"`
	Reason      string    `json:"reason"`
	Until       time.Time `json:"until,omitzero"` // when a pause ends, if that is known
	Door        Door      `json:"door"`
	Unread      int       `json:"unread"`
	Held        int       `json:"held"`
	Description string    `json:"description,omitempty"`
	Model       string    `json:"model,omitempty"`
	Tokens      Tokens    `json:"tokens,omitzero"`
	Owner       bool      `json:"owner,omitempty"`   // the owner's own mailbox
	Machine     string    `json:"machine,omitempty"` // set on a session of another machine
	Stale       bool      `json:"stale,omitempty"`   // that machine is out of reach

	Parent        string  `json:"parent,omitempty"` // the name of the session that spawned it
	ParentMailbox string  `json:"parent_mailbox,omitempty"`
	Repo          string  `json:"repo,omitempty"` // the main checkout of the repository that it works in
	Branch        string  `json:"branch,omitempty"`
	Doing         string  `json:"doing,omitempty"`   // one line
	Context       float64 `json:"context,omitempty"` // the share of its model's window that its last turn used
	// Depth is how far down a listing has put it under its parents.
	Depth int `json:"-"`
}
