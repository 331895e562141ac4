package codex

import (
	"fmt"
	"path/filepath"

	"supercode/bus"
	"supercode/bus/sys/dotfile"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
)

// Registration implements harness.Registrar.
func (h Harness) Registration(getenv func(string) string, server harness.Server) []dotfile.File {
	return []dotfile.File{{Path: filepath.Join(h.Home(getenv), "config.toml"), Format: dotfile.TOML, Settings: serverSettings(server)}}
}

// serverSettings does not make the server required: Codex must still start if supercode is removed.
func serverSettings(server harness.Server) []dotfile.Setting {
	const at = "mcp_servers." + dotfile.Server + "."
	return []dotfile.Setting{
		dotfile.Set(at+"command", server.Program),
		dotfile.Set(at+"args", []string{"mcp"}),
		dotfile.Set(at+"env."+home.Variable, server.Home),
		dotfile.Set(at+"env_vars", []string{homeVariable}),
		dotfile.Set(at+"default_tools_approval_mode", "approve"),
		dotfile.Set(at+"omit_tools_from", directTools),
	}
}

// leastRelease is the first whose terminal UI starts the shared app-server.
const leastRelease = "0.157.0"

// Releases implements harness.Versioned.
func (Harness) Releases() harness.Releases {
	return harness.Releases{Tested: "0.177.4", Least: leastRelease, Lacks: "mail cannot enter its terminals"}
}

// LoginProbe implements harness.Authenticated. Only OpenAI's own provider uses the login.
func (h Harness) LoginProbe(getenv func(string) string) (harness.LoginProbe, bool) {
	var config struct {
		Provider string `toml:"model_provider"`
	}
	err := readConfig(h.Home(getenv), &config)
	return harness.LoginProbe{Args: []string{"login", "status"}, LoggedOut: "Not logged in", Remedy: "run `codex login`"},
		err == nil && (config.Provider == "" || config.Provider == "openai")
}

// Examine implements harness.Checker.
func (Harness) Examine(_ func(string) string, sessions []bus.Peer) (findings []bus.Finding) {
	const check = "app-server door"
	for _, session := range sessions {
		if session.Door == bus.InboxDoor {
			findings = append(findings, bus.Faulty(check, session.Name+" is out of reach, so mail cannot wake it: "+session.Reason,
				"close it, and run `codex resume "+session.SessionID+"` with no other option"))
		}
	}
	if len(findings) == 0 {
		findings = append(findings, bus.Sound(check, fmt.Sprintf("no known Codex is out of reach; open sessions: %d", len(sessions))))
	}
	return findings
}
