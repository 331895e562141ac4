package codex

import (
	"maps"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Codex has two sets of tools for subagents, and the model decides which. The first names a
// subagent by its thread, and the second by a path such as /root/tests. That name is the work's id.

// notice is the message that tells the model of a subagent's end.
type notice struct {
	id, text string
	// ends is true if no item records that end.
	ends bool
	// late is true if the end may have come before the notice's turn began.
	late bool
}

const noticeTag = "<subagent_notification>"

// noticeWords has a word of every notice.
var noticeWords = []string{noticeTag, `"agent_message"`}

func (r record) notice() (notice, bool) {
	if text := r.codexSays(); strings.HasPrefix(text, noticeTag) {
		about := harness.Parse[struct {
			Agent string `json:"agent_path"`
		}]([]byte(strings.TrimSuffix(text[len(noticeTag):], "</subagent_notification>")))
		return notice{id: about.Agent, text: text, ends: true}, about.Agent != ""
	}
	if r.response() != "agent_message" || r.Payload.Author == "" {
		return notice{}, false
	}
	text := r.Payload.Content.text()
	_, said, _ := strings.Cut(text, "\nPayload:\n")
	return notice{id: r.Payload.Author, text: text, ends: strings.HasPrefix(said, "Agent errored")}, strings.HasPrefix(text, "Message Type: FINAL_ANSWER")
}

// news gives a record's notice, unless the model has seen that end already, or has given the subagent more to do since.
func (path rollout) news(r record) (notice, bool) {
	n, ok := r.notice()
	if !ok {
		return n, false
	}
	for earlier := range path.before(r.start, `"`+n.id+`"`, `"`+turnStarted+`"`) {
		// The first set of tools stores a notice at once, and the second keeps it for a later step.
		n.late = n.late || earlier.event() == turnStarted && r.Payload.Author != ""
		for _, event := range path.subagentChanges(earlier) {
			if event.Work.ID == n.id {
				return n, !event.Work.Read && (n.ends || event.Kind == harness.WorkEnded)
			}
		}
	}
	return n, false
}

// announcement gives the input that a record's notice is, once a model reads it. The notice of an end
// from before the turn is part of the conversation's past, and no cause of the turn, so then it only says that the end is read.
func (path rollout) announcement(r record) []harness.Event {
	n, ok := path.news(r)
	if !ok {
		return nil
	}
	input := taken(n.text)
	input.Work = &bus.Work{ID: n.id, Kind: bus.SubagentWork}
	if n.late {
		return fromEarlierTurn([]harness.Event{input})
	}
	return []harness.Event{input}
}

// fromEarlierTurn gives what announcements are to a turn that began after them.
func fromEarlierTurn(announcements []harness.Event) (events []harness.Event) {
	for _, event := range announcements {
		events = append(events, workEnded(bus.SubagentWork, event.Work.ID, true))
	}
	return events
}

func (path rollout) subagentWork(r record) []harness.Event {
	if n, ok := path.news(r); ok && n.ends {
		return []harness.Event{workEnded(bus.SubagentWork, n.id, false)}
	}
	return path.subagentChanges(r)
}

// subagentChanges gives the work that a record's item begins or ends.
func (path rollout) subagentChanges(r record) (events []harness.Event) {
	done := r.item()
	if done.kind() == subagentActivity && done.AgentPath != "" {
		began := workBegan(bus.Work{ID: done.AgentPath, Kind: bus.SubagentWork})
		switch done.Kind {
		case "started":
			return []harness.Event{began}
		case "interacted": // which a mere message is too
			if call, _ := path.callBefore(r.start, done.ID); call.Name == "followup_task" {
				return []harness.Event{began}
			}
		case "completed", "interrupted":
			return []harness.Event{workEnded(bus.SubagentWork, done.AgentPath, done.Kind == "interrupted")}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(done.Agents)) {
		state := harness.Parse[string](done.Agents[id]) // an object if it has ended with a text
		atWork := state == "pending_init" || state == "running"
		switch {
		case id == "":
		case done.Tool == "spawn_agent":
			events = append(events, workBegan(bus.Work{ID: id, Kind: bus.SubagentWork}))
		case done.Tool == "close_agent", done.Tool == "wait" && !atWork:
			events = append(events, workEnded(bus.SubagentWork, id, true))
		}
	}
	return events
}
