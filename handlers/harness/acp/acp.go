// Package acp hosts the harnesses that speak the Agent Client Protocol:
// OpenCode, Gemini CLI, and any other such command.
package acp

import (
	"cmp"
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
	return start(ctx, spec, dialect{info: h.Info(), argv: spec.Agent.Args, model: spec.Agent.Model})
}

// dialect is what sets one ACP agent apart.
type dialect struct {
	info harness.Info
	argv []string
	home string
	// model is chosen through the protocol, unless it is empty.
	model string
	// port is that of OpenCode's HTTP server.
	port string
	// transcript finds a session's file, and reader reads it, for an agent that has one.
	transcript func(id string) string
	reader     harness.TranscriptReader
}

func start(ctx context.Context, spec harness.Spec, d dialect) (harness.Conn, error) {
	env := environment(spec)
	process, err := spec.Launch(proc.Command{Argv: d.argv, Env: env, Dir: spec.Agent.Cwd})
	if err != nil {
		return nil, err
	}
	c := &conn{
		Pipe: stdio.New(process), dialect: d, can: d.info.Capabilities, unattended: spec.Agent.Unattended,
		user: cmp.Or(env["OPENCODE_SERVER_USERNAME"], openCode), password: env[passwordVariable],
		requests: map[string]*request{},
		session: bus.Session{
			Harness: d.info.Name, Cwd: spec.Agent.Cwd, Home: d.home, Model: spec.Agent.Model,
			Process: process.ID(), Guardian: process.Guardian(),
			Promptless: spec.Agent.Unattended || d.info.Promptless(spec.Agent.Args),
		},
	}
	c.listen()
	if err = c.open(ctx, spec); err == nil && d.port != "" {
		err = c.follow(ctx)
	}
	if err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

// environment serves every dialect, since a generic command may be one of the others.
func environment(spec harness.Spec) map[string]string {
	env := map[string]string{"GEMINI_CLI_NO_RELAUNCH": "true"} // saves a second process of 150 MB
	maps.Copy(env, spec.Env)
	// OpenCode also serves its whole API on a TCP port, to anyone, unless it has a password.
	if env[passwordVariable] == "" {
		env[passwordVariable] = bus.RandomHex(24)
	}
	return env
}
