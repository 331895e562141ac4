package acp

import (
	"encoding/json"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// dialect is what an agent does where the protocol leaves it free. It is chosen
// by the name that the agent gives itself, whichever harness it is hosted as.
type dialect interface {
	// thought parts a thought from its title.
	thought(chunk string) (title, text string)
	// call gives a tool call's name and input, from its first update and its title.
	call(u update, title string) (name string, input json.RawMessage)
	// note reports whether an update is the agent's own note, and not the model's output. It gives the pause that it tells of, if any.
	note(u update, p *prompt) (pause *bus.Pause, isNote bool)
	// storesResults is true if updates show a tool's result otherwise than the model gets it. Once the
	// model has been called again, results gives the latest as it got them, by their ids.
	storesResults() bool
	results() map[string]string
	// kept reports whether the agent has kept a prompt for which it has just given its result.
	// It may mark the turn as failed, if it knows more than the result says.
	kept(t *turn, err error) bool
}

func dialectOf(agent string, spec harness.Spec, sessionID string) dialect {
	switch agent {
	case geminiAgent:
		transcript := geminiTranscript(Gemini{}.Home(spec.Getenv), sessionID)
		return &geminiDialect{transcript: transcript, read: harness.TranscriptEnd(transcript)}
	case "OpenCode":
		return openCodeDialect{}
	}
	return plainDialect{}
}

type plainDialect struct{}

func (plainDialect) thought(chunk string) (string, string) { return "", chunk }

func (plainDialect) call(_ update, title string) (string, json.RawMessage) { return title, nil }

func (plainDialect) note(update, *prompt) (*bus.Pause, bool) { return nil, false }

func (plainDialect) storesResults() bool { return false }

func (plainDialect) results() map[string]string { return nil }

func (plainDialect) kept(t *turn, _ error) bool {
	return t.prompt.taken || t.end.Status == bus.TurnCompleted
}

// openCodeDialect stores a prompt before it calls its model, and never takes it back.
type openCodeDialect struct{ plainDialect }

// kept knows that an error with a name befell the model's reply.
func (openCodeDialect) kept(t *turn, err error) bool {
	return t.prompt.taken || err == nil || harness.Parse[struct{ ErrorName string }](refusal(err).Data).ErrorName != ""
}

// pauseOf gives the pause that a prompt's error stands for, or nil. An agent may pass on an HTTP status as its code.
func pauseOf(err *jsonrpc.Error, text, program string) *bus.Pause {
	status := err.Code
	if status == authRequired {
		status = 401
	}
	return stdio.PauseOf(max(0, status), text, program)
}
