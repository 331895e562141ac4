package pi

import (
	"path/filepath"

	"supercode/bus/sys/dotfile"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/handlers/harness/plugin"
)

// Registration implements harness.Registrar. One extension adds the MCP server and lets mail in.
func (h Harness) Registration(getenv func(string) string, server harness.Server) []dotfile.File {
	settings := extensionSettings{MCP: []string{server.Program, "mcp"}, MCPEnv: map[string]string{home.Variable: server.Home}}
	source := plugin.Banner + plugin.Script + "\n" + settings.extension(terminalScript)
	return []dotfile.File{dotfile.Script(filepath.Join(h.Home(getenv), "extensions", "supercode.js"), source)}
}

// Releases implements harness.Versioned.
func (Harness) Releases() harness.Releases {
	return harness.Releases{Tested: "1.11.0", Least: "1.1.0", Lacks: "mail in its terminal"}
}

// LoginProbe implements harness.Authenticated.
func (Harness) LoginProbe(func(string) string) (harness.LoginProbe, bool) {
	return harness.LoginProbe{
		Args: []string{"--list-models"}, LoggedOut: "No models available", Remedy: "run `pi` and then /login, or set a provider's key",
	}, true
}
