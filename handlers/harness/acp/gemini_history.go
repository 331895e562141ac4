package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// geminiTranscript gives the oldest file of a session, to which Gemini appends when it resumes.
func geminiTranscript(home, id string) string {
	paths, _ := filepath.Glob(filepath.Join(home, "tmp", "*", "chats", fmt.Sprintf("session-*-%.8s.jsonl", id)))
	if len(paths) == 0 {
		return ""
	}
	return paths[0]
}

// record is a line of a Gemini transcript. One with a known id replaces the earlier one.
type record struct {
	ID, Type  string
	Content   json.RawMessage // a string, or a list of parts
	Thoughts  []struct{ Description string }
	Tokens    bus.Tokens
	ToolCalls []struct {
		ID, Name string
		Args     json.RawMessage
	}
	Patch struct{ RemoveIDs []string } `json:"$patch"`
	// RewindTo removes that record, and all after it.
	RewindTo string `json:"$rewindTo"`
}

type geminiPart struct {
	Text             string
	FunctionResponse *struct {
		ID, Name string
		Response struct{ Output, Error string }
	}
}

// History implements harness.TranscriptReader. The file is a log of changes, so what
// one call gave can be replaced or withdrawn by the lines that the next one reads.
func (Gemini) History(transcript string, offset int64, each func(harness.Event)) (int64, error) {
	var order []string
	records := map[string]record{}
	end, err := harness.FileLines(transcript, offset, func(line []byte) {
		r := harness.Parse[record](line)
		for _, id := range r.Patch.RemoveIDs {
			delete(records, id)
		}
		if r.RewindTo != "" {
			order = order[:max(0, slices.Index(order, r.RewindTo))]
		}
		if r.ID != "" {
			order, records[r.ID] = append(order, r.ID), r
		}
	})
	var turn bus.Turn
	for _, id := range order {
		records[id].replay(&turn, func(out bus.Output) { each(harness.Event{Output: out, Cursor: end}) })
		delete(records, id)
	}
	return end, err
}

func (r record) replay(turn *bus.Turn, each func(bus.Output)) {
	text := harness.Parse[string](r.Content)
	for _, part := range harness.Parse[[]geminiPart](r.Content) {
		if text += part.Text; part.FunctionResponse != nil {
			call, result := part.FunctionResponse, part.FunctionResponse.Response
			each(bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{ID: call.ID, Name: call.Name, Output: result.Output + result.Error, Failed: result.Error != ""}})
		}
	}
	if r.Type == "user" && text != "" && !strings.HasPrefix(text, "<session_context>") {
		each(bus.Output{Kind: bus.InputTaken, Text: text})
	}
	if r.Type != gemini {
		return
	}
	each(bus.Output{Kind: harness.ModelHeard})
	for _, thought := range r.Thoughts {
		each(bus.Output{Kind: bus.ThinkingDelta, Text: thought.Description})
	}
	if text != "" {
		each(bus.Output{Kind: bus.TextDelta, Text: text})
	}
	for _, call := range r.ToolCalls {
		each(bus.Output{Kind: bus.ToolStarted, Tool: &bus.Tool{ID: call.ID, Name: call.Name, Input: call.Args}})
	}
	turn.Text = cmp.Or(text, turn.Text)
	turn.Tokens.Input += r.Tokens.Input
	turn.Tokens.Output += r.Tokens.Output
	if text != "" && len(r.ToolCalls) == 0 {
		turn.Status = bus.TurnCompleted
		each(bus.Output{Kind: bus.TurnEnded, End: new(*turn)})
		*turn = bus.Turn{}
	}
}
