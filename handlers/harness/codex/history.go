package codex

import (
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
)

// History implements harness.TranscriptReader.
func (Harness) History(transcript string, offset int64, each func(harness.Event)) (int64, error) {
	path := rollout(transcript)
	return path.from(offset, func(r record, end int64) {
		for _, event := range slices.Concat(path.heard(r), path.conversation(r), path.activity(r)) {
			event.At, event.Cursor = r.at(), end
			each(event)
		}
	})
}

func eventOf(kind bus.OutputKind) harness.Event { return harness.Event{Output: bus.Output{Kind: kind}} }

func taken(text string) harness.Event {
	return harness.Event{Output: bus.Output{Kind: bus.InputTaken, Text: text}}
}

// heard gives what a model's output proves. A subagent's notice is an input only now: Codex also
// stores one between turns, and at the very end of a turn, where no model reads it.
func (path rollout) heard(r record) []harness.Event {
	if !r.fromModel() {
		return nil
	}
	events := []harness.Event{eventOf(harness.ModelHeard)}
	inTurn := true
	for earlier := range path.before(r.start, slices.Concat(modelWords, noticeWords, []string{`"` + turnStarted + `"`})...) {
		if earlier.fromModel() {
			break
		}
		inTurn = inTurn && earlier.event() != turnStarted
		announced := path.announcement(earlier)
		if !inTurn {
			announced = fromEarlierTurn(announced)
		}
		events = append(announced, events...)
	}
	return events
}

// conversation gives the turns, inputs and words of a record. A hosted session has these from notifications.
func (path rollout) conversation(r record) []harness.Event {
	switch r.event() {
	case turnStarted:
		return []harness.Event{eventOf(bus.TurnBegan)}
	case turnCompleted, turnAborted:
		return path.turnEnded(r)
	}
	if text, ok := r.mail(); ok {
		return []harness.Event{taken(text)}
	}
	done := r.item()
	if done.kind() == userMessage && len(envelope.IDs(done.text())) > 0 {
		for earlier := range path.turnBefore(r.start, `"user"`, `"UserMessage"`) {
			if _, given := earlier.mail(); given {
				return nil
			}
			if earlier.item().kind() == userMessage {
				break
			}
		}
	}
	return done.events()
}

// mail gives the text of a response item that was injected, and so has no event, or that holds mail. Codex
// resumes from response items and writes them first, so a kill can leave mail with no event either.
func (r record) mail() (string, bool) {
	if !r.isMessage("user") {
		return "", false
	}
	text := r.Payload.Content.text()
	return text, strings.HasPrefix(r.Payload.ID, injectedPrefix) || r.codexSays() == "" && len(envelope.IDs(text)) > 0
}

// activity gives the tool calls and the work of a record, and Codex's own prompt to go on with a goal.
func (path rollout) activity(r record) []harness.Event {
	var events []harness.Event
	switch {
	case r.isCall() && r.fromModel():
		events = r.toolStarted()
	case r.isResult():
		events = path.toolEnded(r)
	case strings.HasPrefix(r.codexSays(), `<codex_internal_context source="goal">`):
		goOn := taken("Continue working toward the goal.")
		goOn.Continues = true
		events = append(events, goOn)
	}
	return slices.Concat(events, path.commandWork(r), path.subagentWork(r))
}

// turnEnded also settles the input with which Deliver began the turn, if the turn never took it. Codex
// stores nothing of an input that a hook refuses, and nothing else completes a turn without its input.
func (path rollout) turnEnded(r record) []harness.Event {
	facts := path.factsBefore(r.start)
	status := bus.TurnCompleted
	if r.event() == turnAborted {
		status = bus.TurnInterrupted
	} else if r.Payload.Error != nil {
		status = bus.TurnFailed
	}
	ended := eventOf(bus.TurnEnded)
	ended.End = facts.end(status, r.Payload.Error, r.at())
	if ended.End.Text == "" {
		ended.End.Text = r.Payload.LastText
	}
	if facts.untaken == "" {
		return []harness.Event{ended}
	}
	lost := harness.Event{Output: bus.Output{Kind: harness.InputDropped, Input: facts.untaken}}
	if status == bus.TurnCompleted {
		lost.Kind, lost.Reason = harness.InputBlocked, refusedByHook
	}
	return []harness.Event{lost, ended}
}
