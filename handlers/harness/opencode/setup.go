package opencode

import (
	"cmp"
	"os"
	"path/filepath"

	"supercode/bus/sys/dotfile"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
)

// Registration implements harness.Registrar.
func (Harness) Registration(getenv func(string) string, server harness.Server) []dotfile.File {
	const at = "mcp." + dotfile.Server + "."
	dir := filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config")), Name)
	file := dotfile.File{Path: filepath.Join(dir, "opencode.jsonc"), Format: dotfile.JSONC, Settings: []dotfile.Setting{
		dotfile.Set(at+"type", "local"),
		dotfile.Set(at+"command", []string{server.Program, "mcp"}),
		dotfile.Set(at+"codemode", false),
		dotfile.Set(at+"environment."+home.Variable, server.Home),
	}}
	if _, err := os.Stat(file.Path); err != nil {
		file.Path = filepath.Join(dir, "opencode.json")
	}
	// A pattern would also match the tools of a server whose name begins like ours.
	for _, tool := range server.Tools {
		allow := dotfile.Set("permission."+dotfile.Server+"_"+tool, "allow")
		allow.Rest = "*"
		file.Settings = append(file.Settings, allow)
	}
	return []dotfile.File{file}
}

// Releases implements harness.Versioned.
func (Harness) Releases() harness.Releases {
	return harness.Releases{Tested: "2.2.5", FormerTested: "1.19.5"}
}
