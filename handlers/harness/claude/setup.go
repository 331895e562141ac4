package claude

import (
	"fmt"
	"path/filepath"

	"supercode/bus"
	"supercode/bus/sys/dotfile"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Registration implements harness.Registrar.
func (h Harness) Registration(getenv func(string) string, server harness.Server) []dotfile.File {
	const at = "mcpServers." + dotfile.Server + "."
	state := stateFile(getenv)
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

// Releases implements harness.Versioned.
func (Harness) Releases() harness.Releases {
	return harness.Releases{Tested: "2.1.358", Least: leastVersion, Lacks: "mail cannot enter an open session that holds it, nor any before 2.1.248"}
}

// leastVersion is the first release whose notices name the message that a session has held, refused or dropped.
const leastVersion = "2.1.288"

// LoginProbe implements harness.Authenticated. A release without that command refuses --json, and so takes nothing for a prompt.
func (Harness) LoginProbe(func(string) string) (harness.LoginProbe, bool) {
	return harness.LoginProbe{
		Args: []string{"auth", "status", "--json"}, LoggedOut: `"loggedIn": false`, Remedy: "run `claude auth login`, or set ANTHROPIC_API_KEY",
	}, true
}

// Examine implements harness.Checker.
func (h Harness) Examine(getenv func(string) string, sessions []bus.Peer) (findings []bus.Finding) {
	const check = "relay door"
	if obstacle := relayObstacle(); obstacle != "" {
		return []bus.Finding{bus.Faulty(check, obstacle,
			"ask your administrator; until then a terminal reads its mail with read_messages, and hosted agents need no relay")}
	}
	accept := `to let mail in unasked, set "crossSessionInbound": "accept" in ` + h.userSettings(getenv).Path
	general := BarrierOf(h.Home(getenv), "", nil)
	if general != "" {
		findings = append(findings, bus.Faulty(check, "Claude Code "+string(general), accept))
	}
	for _, session := range sessions {
		process, running := proc.Describe(session.PID)
		if session.Door == bus.InboxDoor {
			findings = append(findings, bus.Faulty(check, session.Name+" cannot be reached: "+session.Reason,
				"answer any dialog in its terminal, or start it again, up to date and without --bare"))
		} else if running {
			if own := BarrierOf(h.Home(getenv), session.Cwd, process.Args()); own != "" && own != MayBypass && own != general {
				findings = append(findings, bus.Faulty(check, session.Name+" "+string(own), accept+", and let no --settings or project file say otherwise"))
			}
		}
	}
	if len(findings) == 0 {
		findings = append(findings, bus.Sound(check, fmt.Sprintf("nothing holds mail for Claude Code; open sessions: %d", len(sessions))))
	}
	return findings
}
