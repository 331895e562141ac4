package claude

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
)

// Survey implements harness.SessionFinder.
func (Harness) Survey(home string, _ func()) harness.Survey { return &survey{home: home} }

// HomeOf implements harness.SessionFinder.
func (Harness) HomeOf(transcript string) string { return harness.Above(transcript, "projects") }

// survey reads one home's registry.
type survey struct {
	home string
	// last stands in for an entry that is caught while it is being rewritten.
	last map[bus.Process]Entry
}

func (s *survey) Paths() []string { return []string{Registry(s.home)} }

func (s *survey) Close() {}

func (s *survey) Sessions(context.Context) ([]harness.Sighting, error) {
	files, err := os.ReadDir(Registry(s.home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []harness.Sighting
	entries := map[bus.Process]Entry{}
	for _, file := range files {
		pid, err := strconv.Atoi(strings.TrimSuffix(file.Name(), ".json"))
		if err != nil {
			continue
		}
		process, running := proc.Describe(pid)
		if !running {
			continue
		}
		entry, err := ReadEntry(filepath.Join(Registry(s.home), file.Name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			entry = s.last[process.Process]
		}
		if entry.belongsTo(process) && !entry.isHelper() {
			entries[process.Process] = entry
			found = append(found, entry.sighting(s.home, process.Process))
		}
	}
	s.last = entries
	return found, nil
}

// belongsTo is Describes, made safe for an entry with no start to compare: its pid's heir would have to be Claude Code too.
func (e Entry) belongsTo(process proc.Description) bool {
	_, err := strconv.ParseUint(e.ProcStart, 10, 64)
	return e.Describes(process.Process) && (err == nil || Harness{}.Role(process) == harness.Host)
}

// isHelper reports whether the process is some daemon's relay or summarizer.
func (e Entry) isHelper() bool {
	relay := strings.HasPrefix(e.Name, "sc-") && strings.Contains(e.Name, "-on-")
	return e.Entrypoint == "sdk-cli" && (relay || e.Name == SummarizerName)
}

func (e Entry) sighting(home string, process bus.Process) harness.Sighting {
	session := e.Session(home)
	session.Process, session.Door, session.Steers, session.State = process, bus.RelayDoor, true, bus.SessionIdle
	switch e.Status {
	case "busy":
		session.State = bus.SessionBusy
	case "waiting":
		session.State, session.Reason = bus.SessionWaiting, e.WaitingFor
		// A menu can be open with no turn behind it, and queued mail would then start one.
		session.Steers = e.WaitingFor != "dialog open"
	}
	if e.Socket == "" {
		session.Door, session.Steers = bus.InboxDoor, false
		session.Reason = "this Claude Code has no messaging socket: it runs with --bare, or is older than 2.1.248"
	}
	return harness.Sighting{Session: session}
}
