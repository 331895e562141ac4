package harness

import "supercode/bus"

// WithFreedom gives agent, which runs on this harness, with Promptless and Sandboxed as its settings make them.
func (i Info) WithFreedom(agent bus.Agent) bus.Agent {
	agent.Promptless = agent.Unattended || i.Promptless != nil && i.Promptless(agent.Args)
	agent.Sandboxed = i.Sandboxed != nil && i.Sandboxed(agent.Args)
	return agent
}
