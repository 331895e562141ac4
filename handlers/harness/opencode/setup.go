package opencode

import (
	"cmp"
	_ "embed"
	"os"
	"path/filepath"

	"supercode/bus/sys/dotfile"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/handlers/harness/plugin"
)

//go:embed terminal.js
var terminalScript string

// Registration implements harness.Registrar.
func (Harness) Registration(getenv func(string) string, server harness.Server) []dotfile.File {
	const at = "mcp." + dotfile.Server + "."
	dir := filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config")), Name)
	file := dotfile.File{Path: configFile(dir, Name), Format: dotfile.JSONC, Settings: []dotfile.Setting{
		dotfile.Set(at+"type", "local"),
		dotfile.Set(at+"command", []string{server.Program, "mcp"}),
		dotfile.Set(at+"codemode", false),
		dotfile.Set(at+"environment."+home.Variable, server.Home),
	}}
	// A pattern would also match the tools of a server whose name begins like ours.
	for _, tool := range server.Tools {
		allow := dotfile.Set("permission."+dotfile.Server+"_"+tool, "allow")
		allow.Rest = "*"
		file.Settings = append(file.Settings, allow)
	}
	// Version 2 finds the plug-in by its place, and version 1 only if it is listed.
	const script = "plugins/" + dotfile.Server + "/tui.js"
	listing := dotfile.File{Path: configFile(dir, "tui"), Format: dotfile.JSONC, Settings: []dotfile.Setting{dotfile.Add("plugin", "./"+script)}}
	return []dotfile.File{file, listing, dotfile.Script(filepath.Join(dir, script), plugin.Banner+plugin.Script+"\n"+terminalScript)}
}

// configFile gives the one of a configuration's two names that is in use.
func configFile(dir, name string) string {
	path := filepath.Join(dir, name+".json")
	if _, err := os.Stat(path + "c"); err == nil {
		return path + "c"
	}
	return path
}

// Releases implements harness.Versioned.
func (Harness) Releases() harness.Releases {
	return harness.Releases{Tested: "2.2.5", FormerTested: "1.19.5"}
}
