package acp

import (
	"cmp"
	"os"
	"path/filepath"

	"supercode/bus"
	"supercode/bus/home"
	"supercode/handlers/harness"
	"supercode/handlers/harness/settings"
)

// Registration implements harness.Registrar.
func (OpenCode) Registration(getenv func(string) string, server harness.Server) []settings.File {
	const at = "mcp." + settings.Server + "."
	dir := filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config")), openCode)
	file := settings.File{Path: filepath.Join(dir, "opencode.jsonc"), Format: settings.JSONC, Settings: []settings.Setting{
		settings.Set(at+"type", "local"),
		settings.Set(at+"command", []string{server.Program, "mcp"}),
		settings.Set(at+"environment."+home.Variable, server.Home),
	}}
	if _, err := os.Stat(file.Path); err != nil {
		file.Path = filepath.Join(dir, "opencode.json")
	}
	// A pattern would also match the tools of a server whose name begins like ours.
	for _, tool := range server.Tools {
		file.Settings = append(file.Settings, settings.Set("permission."+settings.Server+"_"+tool, "allow"))
	}
	return []settings.File{file}
}

// Needs implements harness.Versioned.
func (OpenCode) Needs() []harness.Need {
	return []harness.Need{{Door: bus.RuntimeDoor, Version: "1.19.5"}}
}

// Registration implements harness.Registrar.
func (h Gemini) Registration(getenv func(string) string, server harness.Server) []settings.File {
	const at = "mcpServers." + settings.Server + "."
	return []settings.File{{Path: filepath.Join(h.Home(getenv), "settings.json"), Format: settings.JSONC, Settings: []settings.Setting{
		settings.Set(at+"command", server.Program),
		settings.Set(at+"args", []string{"mcp"}),
		settings.Set(at+"env."+home.Variable, server.Home),
		settings.Set(at+"trust", true),
	}}}
}

// Needs implements harness.Versioned.
func (Gemini) Needs() []harness.Need {
	return []harness.Need{{Door: bus.RuntimeDoor, Version: "0.72.0"}}
}
