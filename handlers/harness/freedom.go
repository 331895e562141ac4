package harness

import "supercode/bus"

// WithFreedom gives agent, which runs on this harness, with Promptless and Sandboxed as its settings make them.
func (i Info) WithFreedom(agent bus.Agent) bus.Agent {
	agent.Promptless = agent.Unattended || i.Promptless != nil && i.Promptless(agent.Args)
	agent.Sandboxed = i.Sandboxed != nil && i.Sandboxed(agent.Args)
	return agent
}

// Configured is a Harness whose settings files can give a terminal freedom that its command line does not show.
type Configured interface {
	// AsArgs gives a session's command line, with those of its settings that bear on its prompts and its sandbox as arguments.
	AsArgs(session bus.Session, args []string) []string
}
