// Package harness is the one interface behind which every coding-agent program
// is hosted. Each package below it holds all that we know of one program.
package harness

import (
	"context"
	"errors"

	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
)

// Harness is a coding-agent program.
type Harness interface {
	Info() Info
	// Start starts a session, or resumes Spec.Session, and returns once it takes
	// input. ctx bounds only the start. The error names the cause for a person:
	// not installed, logged out, or the end of its stderr. A session that the
	// harness never stored, or has lost, is started afresh.
	Start(ctx context.Context, spec Spec) (Conn, error)
}

// Info is what is known of a harness without running it.
type Info struct {
	Name    string // as in --harness
	Program string // looked up in the agent's PATH; empty if Spec.Args is the command
	// Capabilities are those that it always has. A Conn may report more.
	Capabilities bus.Capabilities
	// Tools is true if its sessions get the MCP tools; the others use the CLI.
	Tools bool
	// MayLackTools is true if it can leave them out without saying so. Its mail then names the CLI as well.
	MayLackTools bool
	// ShellWait, if set, is how long a command may run before its shell tool returns without the result.
	ShellWait time.Duration
	// ToolResultBytes is the longest result of a tool, ours or its shell, that its model is sure to get uncut.
	ToolResultBytes int
	// Variables are the prefixes of the variables that `agent create` saves for it.
	Variables []string
	// Identity lists the variables that tie a process to one session. They are never saved or passed on.
	Identity []string
	// SessionVariable is the one of those that gives its commands the id of their session.
	SessionVariable string
	// CommandVariable is one that its commands have even where they are given no id.
	CommandVariable string
	// Promptless reports whether it asks no permission when run with these arguments.
	Promptless func(args []string) bool
	// Sandboxed reports whether it keeps its commands in a sandbox when run with these arguments. Nil means never.
	Sandboxed func(args []string) bool
}

// Spec says how to run a session.
type Spec struct {
	Agent bus.Agent
	// Session is the one to resume; its ID is empty for a new one.
	Session bus.Session
	// Env is the whole environment. An adapter adds what its protocol needs, and reads no other.
	Env map[string]string
	// MCP is the command of supercode's MCP server, and MCPEnv the variables that it needs.
	MCP    []string
	MCPEnv map[string]string
	// Scratch is a private directory for the adapter's own files. It lasts as long as the agent.
	Scratch string
	// Launch is the only way to start a process.
	Launch proc.Launcher `json:"-"`
	// Traits are what Launch gives a process. A keeper needs them to make a Launch of its own.
	Traits *home.Traits
}

// Getenv reads Env.
func (s Spec) Getenv(name string) string { return s.Env[name] }

// Conn is a live session. Its methods are called from one goroutine, the same
// one that reads Events, so none may wait for an event to be read.
type Conn interface {
	// Session gives Harness, ID, Cwd, Home, Transcript, Model, Process and Guardian, as they are now.
	Session() bus.Session
	Capabilities() bus.Capabilities
	// Events gives what happens, in order, and is closed when the session has ended.
	Events() <-chan Event
	// Err, once Events is closed, says why the session ended.
	Err() error

	// Submit gives the session an input: bus.Started if that begins a turn,
	// bus.Steered if it joins one without discarding output in progress. A nil
	// error means accepted, not read: exactly one bus.InputTaken or InputDropped
	// follows, unless the session ends first. It is not called during a turn
	// unless the Conn can steer.
	Submit(ctx context.Context, in Input) (bus.Outcome, error)
	// Interrupt stops the running turn and its tools. bus.TurnEnded follows,
	// after InputDropped for each input that the turn had not taken.
	Interrupt(ctx context.Context) error
	// Respond answers the Request with that id. After an error it still waits.
	// A denial's text reaches the model as the reason.
	Respond(ctx context.Context, id string, decision bus.Decision, text string) error
	// Recall gives the text of each input that the stored conversation holds
	// from offset on, steered ones included. An offset is a size that the
	// transcript file once had; a harness that cannot start there gives them all.
	Recall(ctx context.Context, offset int64, each func(text string)) error
	// Background reports whether a process that the session started still runs, even one of which no WorkBegan told.
	Background(ctx context.Context) bool
	// Close ends the session and every process under it, and closes Events.
	Close() error
}

// Input is text for the model. It is always taken literally: it runs no slash command and attaches no file.
type Input struct {
	ID     string // unique to this attempt
	Text   string
	Images []bus.Image
	// SteerOnly forbids starting a turn: Submit gives ErrIdle instead.
	SteerOnly bool
	// Note means nothing to an adapter. A keeper gives it back to whichever daemon next asks what became of the input.
	Note string
}

// ErrLoggedOut is in the error of a Start that lacks only a login, where no LoginProbe would have told.
var ErrLoggedOut = errors.New("logged out")

// ErrIdle is Submit's answer to a SteerOnly input when no turn runs.
var ErrIdle = errors.New("no turn is running")

// ErrBusy is Submit's answer while the session is at work that takes no input, such as a compaction. It has not got the input.
var ErrBusy = errors.New("the session takes no input just now")

// HeldError is Start's answer for a session that another process of the harness has not let go of.
type HeldError struct{ Err error }

func (e HeldError) Error() string { return e.Err.Error() }

// Compactor is a Conn whose harness can be told to compact its conversation.
type Compactor interface {
	// Compact is called on an idle session, and returns once the compaction has begun. It is a turn, with a bus.Compacted if it succeeds.
	Compact(ctx context.Context) error
}

// Metered is a Conn that knows what a turn has used before that turn's end.
type Metered interface {
	// Unfinished is called after Close. It gives the Tokens and the Cost of the turn that Close has cut short, if any.
	Unfinished() bus.Turn
}
