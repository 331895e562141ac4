// Package acp hosts Gemini CLI, and any other command that speaks the Agent Client Protocol.
package acp

import (
	"context"
	"errors"
	"maps"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// Generic is any ACP agent. Agent.Args is its command.
type Generic struct{}

// Info implements harness.Harness. Resume and Images depend on the agent.
func (Generic) Info() harness.Info {
	return harness.Info{
		Name:         "acp",
		Capabilities: bus.Capabilities{Start: true, Attach: true, Input: true, Stream: true, Interrupt: true, Respond: true},
		Tools:        true,
		MayLackTools: true,
		Promptless:   geminiPromptless,
	}
}

// Start implements harness.Harness.
func (h Generic) Start(ctx context.Context, spec harness.Spec) (harness.Conn, error) {
	if len(spec.Agent.Args) == 0 {
		return nil, errors.New("an acp agent needs a command: create it with `--harness acp -- COMMAND…`")
	}
	return start(ctx, spec, command{info: h.Info(), argv: spec.Agent.Args, model: spec.Agent.Model})
}

// command says how to run an ACP agent.
type command struct {
	info harness.Info
	argv []string
	// home is set if it is Gemini CLI, whose transcripts are there.
	home string
	// model is chosen through the protocol, unless it is empty.
	model string
}

func start(ctx context.Context, spec harness.Spec, d command) (harness.Conn, error) {
	process, err := spec.Launch(proc.Command{Argv: d.argv, Env: environment(spec), Dir: spec.Agent.Cwd})
	if err != nil {
		return nil, err
	}
	c := &conn{
		Pipe: stdio.New(process), command: d, can: d.info.Capabilities, unattended: spec.Agent.Unattended,
		requests: map[string]*request{},
		session: bus.Session{
			Harness: d.info.Name, Cwd: spec.Agent.Cwd, Home: d.home, Model: spec.Agent.Model,
			Process: process.ID(), Guardian: process.Guardian(),
			Promptless: spec.Agent.Unattended || d.info.Promptless(spec.Agent.Args),
		},
	}
	c.listen()
	if err := c.open(ctx, spec); err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

// environment serves every agent, since a generic command may be Gemini CLI or OpenCode.
func environment(spec harness.Spec) map[string]string {
	env := map[string]string{"GEMINI_CLI_NO_RELAUNCH": "true"} // saves a second process of 150 MB
	maps.Copy(env, spec.Env)
	// OpenCode also serves its whole API on a TCP port, to anyone, unless it has a password.
	const passwordVariable = "OPENCODE_SERVER_PASSWORD"
	if env[passwordVariable] == "" {
		env[passwordVariable] = bus.RandomHex(24)
	}
	return env
}
