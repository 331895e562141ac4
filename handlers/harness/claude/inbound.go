package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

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

// settings are those that bear on a session's mail and its prompts.
type settings struct {
	Inbound, Mode    string
	allow, ask, deny []string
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
	case s.Inbound == "" && bypasses(s.withMode(args)):
		return Bypasses
	case s.Inbound == "" && slices.Contains(args, "--allow-dangerously-skip-permissions"):
		return MayBypass
	}
	return ""
}

// settingsFiles gives the user's and the project's, each of which overrules those before it.
func settingsFiles(home, cwd string) []string {
	files := []string{filepath.Join(home, "settings.json")}
	if cwd != "" {
		files = append(files, filepath.Join(cwd, ".claude", "settings.json"), filepath.Join(cwd, ".claude", "settings.local.json"))
	}
	return files
}

func settingsOf(home, cwd string, args []string) (s settings) {
	for _, path := range settingsFiles(home, cwd) {
		s.add(readSettings(path))
	}
	switch given := harness.Option(args, "--settings"); {
	case given == "" || json.Valid([]byte(given)):
		s.add([]byte(given))
	case filepath.IsAbs(given):
		s.add(readSettings(given))
	default:
		s.add(readSettings(filepath.Join(cwd, given)))
	}
	for _, path := range managedFiles() {
		s.add(readSettings(path))
	}
	return s
}

// add takes in a source of settings. One that is missing or damaged says nothing.
func (s *settings) add(text []byte) {
	var source struct {
		Inbound     string `json:"crossSessionInbound"`
		Permissions struct {
			Mode             string `json:"defaultMode"`
			Allow, Ask, Deny []string
		}
	}
	_ = json.Unmarshal(text, &source)
	rules := source.Permissions
	s.Inbound, s.Mode = cmp.Or(source.Inbound, s.Inbound), cmp.Or(rules.Mode, s.Mode)
	s.allow, s.ask, s.deny = append(s.allow, rules.Allow...), append(s.ask, rules.Ask...), append(s.deny, rules.Deny...)
}

// withMode adds the permission mode of the settings to a command line that has none.
func (s settings) withMode(args []string) []string {
	return slices.Concat(args, []string{modeOption, cmp.Or(harness.Option(args, modeOption), s.Mode)})
}

const modeOption = "--permission-mode"
