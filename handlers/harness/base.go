package harness

import (
	"maps"
	"os"
	"path/filepath"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
)

// AgentVariable names the agent that a process was launched as.
const AgentVariable = "SUPERCODE_AGENT_ID"

// Base is what every hosted process gets, whichever shell started the daemon.
type Base struct {
	Home     home.Dir
	UserHome string
	Login    string
	CLI      string // the absolute path of supercode
	Launch   proc.Launcher
}

// Scratch is an agent's private directory.
func Scratch(dir home.Dir, mailbox string) string { return dir.Path("agents", mailbox) }

// Env gives the fixed base with the saved variables of that name on top.
func (b Base) Env(saved string) (map[string]string, error) {
	own, err := b.Home.Environment(saved)
	if err != nil {
		return nil, err
	}
	return b.variables(own), nil
}

func (b Base) variables(own home.Environment) map[string]string {
	env := map[string]string{
		"HOME": b.UserHome, "USER": b.Login, "LOGNAME": b.Login, "LANG": "C.UTF-8",
		"PATH": "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin",
	}
	maps.Copy(env, own.Variables)
	// The envelope tells some agents to run supercode, so they must find it, and find this home.
	env["PATH"] += string(filepath.ListSeparator) + filepath.Dir(b.CLI)
	env[home.Variable] = string(b.Home)
	return env
}

// Spec says how to run agent on session.
func (b Base) Spec(agent bus.Agent, session bus.Session) (Spec, error) {
	agent, err := b.Home.WithArgs(agent)
	if err != nil {
		return Spec{}, err
	}
	own, err := b.Home.Environment(agent.Environment)
	if err != nil {
		return Spec{}, err
	}
	env := b.variables(own)
	env[AgentVariable] = agent.ID
	spec := Spec{
		Agent: agent, Session: session, Env: env, Scratch: Scratch(b.Home, agent.ID),
		Launch: WithTraits(b.Launch, own.Traits), Traits: own.Traits,
		MCP: []string{b.CLI, "mcp"}, MCPEnv: map[string]string{home.Variable: string(b.Home)},
	}
	for _, name := range serverDirectories {
		if _, saved := env[name]; !saved {
			env[name] = spec.Scratch
		}
	}
	return spec, os.MkdirAll(spec.Scratch, 0o700)
}

// serverDirectories say where terminal multiplexers keep the socket of a user's one server. An agent that was the first
// to start that server would have the user's own panes below it: they would act as the agent, and end with it.
var serverDirectories = []string{"TMUX_TMPDIR", "SCREENDIR", "ZELLIJ_SOCKET_DIR"}

// WithTraits gives a launcher whose processes have those traits.
func WithTraits(launch proc.Launcher, traits *home.Traits) proc.Launcher {
	return func(command proc.Command) (proc.Child, error) {
		command.Traits = traits
		return launch(command)
	}
}
