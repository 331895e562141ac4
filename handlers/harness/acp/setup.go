package acp

import (
	"path/filepath"

	"supercode/bus/sys/dotfile"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
)

// Registration implements harness.Registrar.
func (h Gemini) Registration(getenv func(string) string, server harness.Server) []dotfile.File {
	const at = "mcpServers." + dotfile.Server + "."
	return []dotfile.File{{Path: filepath.Join(h.Home(getenv), "settings.json"), Format: dotfile.JSONC, Settings: []dotfile.Setting{
		dotfile.Set(at+"command", server.Program),
		dotfile.Set(at+"args", []string{"mcp"}),
		dotfile.Set(at+"env."+home.Variable, server.Home),
		dotfile.Set(at+"trust", true),
	}}}
}

// Releases implements harness.Versioned.
func (Gemini) Releases() harness.Releases {
	return harness.Releases{Tested: "0.72.0"}
}
