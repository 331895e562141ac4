package claude

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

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
	// listed holds the processes of the last Sessions.
	listed map[bus.Process]bool
}

// Paths has the transcripts of busy terminals too, since only these show whether the prompt is free.
func (s *survey) Paths() []string {
	paths := []string{Registry(s.home)}
	entries, _ := s.entries() // Sessions reports the error
	for _, entry := range entries {
		if entry.Status == "busy" && entry.Entrypoint == "cli" && entry.Cwd != "" {
			paths = append(paths, entry.Session(s.home).Transcript)
		}
	}
	return paths
}

func (s *survey) Close() {}

func (s *survey) Sessions(context.Context) (found []harness.Sighting, err error) {
	entries, err := s.entries()
	parked, jobs := map[string]string{}, map[string]bool{}
	for _, entry := range entries {
		jobs[entry.Job] = true
		if entry.ParkedJob != "" {
			parked[entry.ParkedJob] = entry.SessionID
		}
	}
	listed, obstacle := map[bus.Process]bool{}, relayObstacle()
	for process, entry := range entries {
		// A parked terminal stays listed until its job is, so that the job finds a name to take over.
		if entry.ParkedJob != "" && (jobs[entry.ParkedJob] || !s.listed[process]) {
			continue
		}
		listed[process] = true
		sighting := harness.Sighting{Session: entry.sighting(s.home, process, obstacle), Replaces: parked[entry.Job]}
		if sighting.Replaces != "" {
			sighting.CopiedUntil = entry.StartedAt
		}
		found = append(found, sighting)
	}
	s.listed = listed
	slices.SortFunc(found, func(a, b harness.Sighting) int { return a.Process.PID - b.Process.PID })
	return found, err
}

// entries gives the entries of the live processes that are neither spares nor helpers of a daemon's.
func (s *survey) entries() (map[bus.Process]Entry, error) {
	files, err := os.ReadDir(Registry(s.home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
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
		if entry.belongsTo(process) && !entry.Spare && !entry.isHelper() {
			entries[process.Process] = entry
		}
	}
	s.last = entries
	return entries, nil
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

// sighting gives the session with its door and state. obstacle is what stops every relay, if anything does.
func (e Entry) sighting(home string, process bus.Process, obstacle string) bus.Session {
	session := e.Session(home)
	session.Process, session.Door, session.Steers, session.State = process, bus.RelayDoor, true, bus.SessionIdle
	switch e.Status {
	case "busy":
		if !onlySubagentsRun(session.Transcript, time.UnixMilli(e.PromptedAt)) {
			session.State = bus.SessionBusy
		}
	case "waiting":
		session.State, session.Reason = bus.SessionWaiting, e.WaitingFor
		// A menu can be open with no turn behind it, and queued mail would then start one.
		session.Steers = e.WaitingFor != "dialog open"
	}
	if e.ParkedJob != "" {
		session.State, session.Reason, session.Steers = bus.SessionWaiting, "it is moving to the background", false
	}
	if closed := cmp.Or(e.obstacle(home), obstacle); closed != "" {
		session.Door, session.Steers, session.Reason = bus.InboxDoor, false, closed
	}
	return session
}

// obstacle says why no relay can reach this one session, or gives "".
func (e Entry) obstacle(home string) string {
	if e.Socket == "" {
		return "this Claude Code has no messaging socket: it runs with --bare, or is older than 2.1.248"
	}
	if e.Version == "" || slices.Compare(harness.Release(e.Version), harness.Release(leastVersion)) >= 0 {
		return ""
	}
	// Mail that an older release holds would pass for handed, and be sent again even after its user had denied it.
	if process, running := proc.Describe(e.PID); running {
		if barrier := BarrierOf(home, e.Cwd, process.Args()); barrier != "" {
			return "this Claude Code " + string(barrier) + ", and is older than " + leastVersion + ", the first to say which message it holds"
		}
	}
	return ""
}

// onlySubagentsRun reports whether a terminal's last turn has ended with subagents still at work,
// for which the registry goes on saying "busy". A prompt reaches the transcript later than the registry.
func onlySubagentsRun(transcript string, prompted time.Time) (only bool) {
	const tail = 64 << 10
	_, _ = harness.FileLines(transcript, max(0, harness.TranscriptEnd(transcript)-tail), func(line []byte) {
		if !bytes.Contains(line, []byte(`"turn_duration"`)) && !only {
			return
		}
		switch r := harness.Parse[record](line); {
		case r.Subtype == "turn_duration":
			ended, _ := time.Parse(time.RFC3339Nano, r.Timestamp)
			only = r.Subagents > 0 && !ended.Before(prompted)
		case r.Type == "assistant", r.Type == "user" && (r.Source != "" || r.Origin.Kind != ""):
			only = false
		}
	})
	return only
}
