package claude

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/home"
	"supercode/handlers/harness"
	"supercode/handlers/harness/dotfile"
	"supercode/handlers/harness/proc"
)

// Registration implements harness.Registrar.
func (h Harness) Registration(getenv func(string) string, server harness.Server) []dotfile.File {
	const at = "mcpServers." + dotfile.Server + "."
	state := filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), getenv("HOME")), ".claude.json")
	user := h.userSettings(getenv)
	user.Settings = []dotfile.Setting{dotfile.Add("permissions.allow", "mcp__"+dotfile.Server)}
	return []dotfile.File{{Path: state, Format: dotfile.JSON, Lock: state + ".lock", Settings: []dotfile.Setting{
		dotfile.Set(at+"command", server.Program),
		dotfile.Set(at+"args", []string{"mcp"}),
		dotfile.Set(at+"env."+home.Variable, server.Home),
		dotfile.Set(at+"alwaysLoad", true),
	}}, user}
}

func (h Harness) userSettings(getenv func(string) string) dotfile.File {
	return dotfile.File{Path: filepath.Join(h.Home(getenv), "settings.json"), Format: dotfile.JSON}
}

// Needs implements harness.Versioned.
func (Harness) Needs() []harness.Need {
	return []harness.Need{{Door: bus.RelayDoor, Version: "2.1.248"}, {Door: bus.RuntimeDoor, Version: "2.1.358"}}
}

// Examine implements harness.Examiner.
func (h Harness) Examine(getenv func(string) string, sessions []bus.Peer) (findings []bus.Finding) {
	const check = "relay door"
	user := h.userSettings(getenv)
	accept := `to let mail in unasked, set "crossSessionInbound": "accept" in ` + user.Path
	switch inbound := inboundRule(user); {
	case inbound == "hold" || inbound == "refuse":
		findings = append(findings, bus.Faulty(check, "your settings make Claude Code "+inbound+" all mail", accept))
	case inbound == "" && user.Get("permissions.defaultMode") == `"`+bypassMode+`"`:
		findings = append(findings, bus.Faulty(check, "Claude Code starts in bypass mode, in which it holds each message until you accept it", accept))
	}
	for _, session := range sessions {
		process, _ := proc.Describe(session.PID)
		rule := cmp.Or(inboundRule(user), projectRule(session.Cwd))
		switch {
		case session.Door == bus.InboxDoor:
			findings = append(findings, bus.Faulty(check, session.Name+" cannot be reached: "+session.Reason,
				"answer any dialog in its terminal, or start it again, up to date and without --bare"))
		case rule == "" && process.Args != nil && promptless(process.Args()) && !slices.ContainsFunc(process.Args(), namesInbound):
			findings = append(findings, bus.Faulty(check, session.Name+" runs in bypass mode, in which it holds each message until you accept it", accept))
		}
	}
	if len(findings) == 0 {
		findings = append(findings, bus.Sound(check, fmt.Sprintf("nothing holds mail for Claude Code; open sessions: %d", len(sessions))))
	}
	return findings
}

const inboundSetting = "crossSessionInbound"

func namesInbound(arg string) bool { return strings.Contains(arg, inboundSetting) }

func inboundRule(file dotfile.File) string { return strings.Trim(file.Get(inboundSetting), `"`) }

func projectRule(dir string) (rule string) {
	for _, name := range []string{"settings.local.json", "settings.json"} {
		rule = cmp.Or(rule, inboundRule(dotfile.File{Path: filepath.Join(dir, ".claude", name), Format: dotfile.JSON}))
	}
	return rule
}
