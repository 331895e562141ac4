package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Barrier is what keeps a relay's mail from a session's model. The zero Barrier lets it in.
type Barrier string

// The barriers, in words that follow a subject.
const (
	Holds     Barrier = "is set to hold all mail"
	Refuses   Barrier = "is set to refuse all mail"
	Bypasses  Barrier = "runs in bypass mode, in which it holds each message until you accept it"
	MayBypass Barrier = "can be switched to bypass mode, in which it holds each message until you accept it"
)

type inboundSettings struct {
	Inbound     string `json:"crossSessionInbound"`
	Permissions struct {
		Mode string `json:"defaultMode"`
	} `json:"permissions"`
}

// BarrierOf reads the settings and arguments of a session in cwd, which is empty for any new session.
// It is a forecast: a mode that was chosen inside the session shows nowhere, but only arguments can put bypass among the choices.
func BarrierOf(home, cwd string, args []string) Barrier {
	s := settingsOf(home, cwd, args)
	switch {
	case s.Inbound == "hold":
		return Holds
	case s.Inbound == "refuse":
		return Refuses
	case s.Inbound == "" && promptless(s.withMode(args)):
		return Bypasses
	case s.Inbound == "" && slices.Contains(args, "--allow-dangerously-skip-permissions"):
		return MayBypass
	}
	return ""
}

func settingsOf(home, cwd string, args []string) inboundSettings {
	// Each source overrules those before it. One that is missing or damaged says nothing.
	var s inboundSettings
	read := func(path string) { _ = json.Unmarshal(readSettings(path), &s) }
	read(filepath.Join(home, "settings.json"))
	if cwd != "" {
		read(filepath.Join(cwd, ".claude", "settings.json"))
		read(filepath.Join(cwd, ".claude", "settings.local.json"))
	}
	switch given := harness.Option(args, "--settings"); {
	case given == "" || json.Unmarshal([]byte(given), &s) == nil:
	case filepath.IsAbs(given):
		read(given)
	default:
		read(filepath.Join(cwd, given))
	}
	for _, path := range managedFiles() {
		read(path)
	}
	return s
}

// withMode adds the permission mode of the settings to a command line that has none.
func (s inboundSettings) withMode(args []string) []string {
	return slices.Concat(args, []string{modeOption, cmp.Or(harness.Option(args, modeOption), s.Permissions.Mode)})
}

// AsArgs implements harness.Configured.
func (Harness) AsArgs(session bus.Session, args []string) []string {
	return settingsOf(session.Home, session.Cwd, args).withMode(args)
}

const modeOption = "--permission-mode"
