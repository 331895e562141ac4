package codex

import (
	"regexp"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// This file finds the commands and scripts that go on after their tool call has returned.

func workBegan(work bus.Work) harness.Event {
	return harness.Event{Output: bus.Output{Kind: harness.WorkBegan}, Work: &work}
}

func workEnded(kind bus.WorkKind, id string, read bool) harness.Event {
	return harness.Event{Output: bus.Output{Kind: harness.WorkEnded}, Work: &bus.Work{ID: id, Kind: kind, Read: read}}
}

// sessionsTag opens a note such as "running 1 2 | exited; poll to collect 3". Codex adds one to
// a request whenever it has changed. A command is on it until the model has collected its end.
const sessionsTag = "<command_sessions>"

var (
	number        = regexp.MustCompile(`\d+`)
	runningScript = regexp.MustCompile(`^Script running with cell ID (\S+)`)
)

// commandSessions gives the ids on a record's note, if it has one.
func (r record) commandSessions() (running, exited []string, found bool) {
	for _, part := range r.Payload.Content {
		if note, ok := strings.CutPrefix(part.Text, sessionsTag); ok && r.isMessage("developer") {
			first, second, _ := strings.Cut(note, "exited")
			return number.FindAllString(first, -1), number.FindAllString(second, -1), true
		}
	}
	return nil, nil, false
}

func (path rollout) commandWork(r record) []harness.Event {
	if done := r.item(); done.kind() == command || done.byScript() {
		return path.commandEnded(r)
	}
	running, exited, found := r.commandSessions()
	if !found {
		return nil
	}
	var before []string
	for earlier := range path.before(r.start, sessionsTag) {
		if running, exited, found := earlier.commandSessions(); found {
			before = slices.Concat(running, exited)
			break
		}
	}
	var events []harness.Event
	now := slices.Concat(running, exited)
	for _, id := range now {
		if slices.Contains(before, id) {
			continue
		}
		events = append(events, workBegan(bus.Work{ID: id, Kind: bus.CommandWork}))
		if slices.Contains(exited, id) || path.endedSinceCall(r.start, id) {
			events = append(events, workEnded(bus.CommandWork, id, false))
		}
	}
	for _, id := range before {
		if !slices.Contains(now, id) {
			events = append(events, workEnded(bus.CommandWork, id, true))
		}
	}
	return events
}

// endedSinceCall reports whether a command has ended since the call that left it running.
func (path rollout) endedSinceCall(offset int64, id string) (ended bool) {
	names := regexp.MustCompile(`(session ID |"session_id":)` + id + `\b`)
	for r := range path.turnBefore(offset, id) {
		ended = ended || r.item().ProcessID == id
		if r.isResult() && names.MatchString(r.Payload.Output.text()) {
			break
		}
	}
	return ended
}

// commandEnded ends the work that an item was, which shows in the lines written while it ran. Codex
// records the end of a script only if the model waits for it, so the end of the call that it was in stands for that.
func (path rollout) commandEnded(r record) []harness.Event {
	done := r.item()
	if r.Payload.StartedAt == 0 {
		return nil
	}
	var script string
	for earlier := range path.before(r.start, sessionsTag, `_call"`, "Script running with", `"`+turnStarted+`"`) {
		if earlier.at().UnixMilli() < r.Payload.StartedAt {
			break
		}
		if running, _, _ := earlier.commandSessions(); slices.Contains(running, done.ProcessID) {
			return []harness.Event{workEnded(bus.CommandWork, done.ProcessID, false)}
		}
		if cell := runningScript.FindStringSubmatch(earlier.Payload.Output.text()); cell != nil && done.byScript() {
			script = scriptID(cell[1]) // the earliest is the item's own
		}
	}
	if script == "" {
		return nil
	}
	return []harness.Event{workEnded(bus.CommandWork, script, false)}
}

func scriptID(cell string) string { return "script-" + cell }

// scriptWork reads the header of a result of code mode's exec, or of its wait.
func scriptWork(call *bus.Tool, header string) []harness.Event {
	if cell := runningScript.FindStringSubmatch(header); cell != nil {
		return []harness.Event{workBegan(bus.Work{ID: scriptID(cell[1]), Kind: bus.CommandWork})}
	}
	waited := harness.Parse[struct {
		Cell string `json:"cell_id"`
	}](call.Input)
	if waited.Cell == "" || !strings.HasPrefix(header, "Script ") {
		return nil
	}
	return []harness.Event{workEnded(bus.CommandWork, scriptID(waited.Cell), true)}
}
