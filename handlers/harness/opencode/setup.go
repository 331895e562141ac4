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
	// Version 2 finds the plug-in by its place, and version 1 only if it is listed. Version 1 reads
	// tui.json as well, but version 2 would copy the listing from there to a file of its own, where it would outlast an undo.
	const script = "plugins/" + dotfile.Server + "/tui.js"
	listing := dotfile.File{Path: filepath.Join(dir, "tui.jsonc"), Format: dotfile.JSONC, Settings: []dotfile.Setting{dotfile.Add("plugin", "./"+script)}}
	return []dotfile.File{file, listing, dotfile.Script(filepath.Join(dir, script), plugin.Banner+plugin.Script+"\n"+terminalScript)}
}

// Releases implements harness.Versioned.
func (Harness) Releases() harness.Releases {
	return harness.Releases{Tested: "2.2.5", FormerTested: "1.19.5"}
}
