package harness

import (
	"errors"

	"supercode/bus"
)

// WithFreedom gives agent, which runs on this harness, with Promptless and Sandboxed as its settings make them.
func (i Info) WithFreedom(agent bus.Agent) bus.Agent {
	agent.Promptless = agent.Unattended || i.Promptless != nil && i.Promptless(agent.Args)
	agent.Sandboxed = i.Sandboxed != nil && i.Sandboxed(agent.Args)
	return agent
}

// Configured is a Harness whose terminals get their freedom from a command line, settings and their user's later choices.
type Configured interface {
	// Permissions begins to follow one terminal, whose process has those arguments.
	Permissions(session bus.Session, args []string) Permissions
}

// Permissions follows one terminal's prompts and sandbox. Its methods are not called concurrently.
type Permissions interface {
	// Apply gives the session with Promptless, Sandboxed and Switchable as they are now.
	Apply(session bus.Session) bus.Session
	// Paths gives the files and directories, present or not, whose changes may change that.
	Paths() []string
}

// ErrFreer is an Injector's answer when the session turns out to have more freedom than it was known to have. Its Survey then tells how much.
var ErrFreer = errors.New("the session has more freedom than it had")
