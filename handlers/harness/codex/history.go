package codex

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
)

// record is a line of a transcript, which Codex calls a rollout.
type record struct {
	Timestamp string
	Type      string
	Payload   struct {
		Type    string
		Role    string
		Item    item
		ID      string
		Content parts
		Message string
		Client  string `json:"client_id"`
		Text    string `json:"last_agent_message"`
		Error   *failure
		Tokens  struct {
			Input  int64 `json:"input_tokens"`
			Output int64 `json:"output_tokens"`
		} `json:"turn_token_usage"`
	}
}

// History implements harness.TranscriptReader.
func (Harness) History(transcript string, offset int64, each func(harness.Event)) (int64, error) {
	h := history{each: each}
	return harness.TranscriptLines(transcript, offset, h.read)
}

// history maps lines to output.
type history struct {
	each   func(harness.Event)
	tokens bus.Tokens // of the running turn
	// early is the mail of an input that was given before its event.
	early []string
}

// readRaw takes from the model's raw input what was injected, which has no event, and any mail. Codex
// resumes from these lines and writes them first, so a kill can leave mail there with no event either.
func (h *history) readRaw(r record, give func(bus.Output)) {
	text := r.Payload.Content.text()
	taken := bus.Output{Kind: bus.InputTaken, Text: text}
	if strings.HasPrefix(r.Payload.ID, injectedPrefix) {
		h.early = nil
		give(taken)
	} else if mail := envelope.IDs(text); r.Payload.Role == "user" && len(mail) > 0 {
		h.early = nil
		give(taken)
		h.early = mail
	}
}

func (h *history) read(line []byte, cursor int64) {
	// Most of a transcript is the model's raw input, which repeats the events.
	wanted := func(word string) bool { return bytes.Contains(line, []byte(word)) }
	if !wanted(`"event_msg"`) && !wanted(`"token_usage_record"`) && !wanted(injectedPrefix) && !wanted(`"user"`) {
		return
	}
	r := harness.Parse[record](line)
	at, _ := time.Parse(time.RFC3339, r.Timestamp)
	give := func(output bus.Output) {
		if output.Kind == bus.InputTaken && h.early != nil && slices.Equal(h.early, envelope.IDs(output.Text)) {
			h.early = nil
			return
		}
		output.At = at
		h.each(harness.Event{Output: output, Cursor: cursor})
	}
	switch r.Type {
	case "token_usage_record":
		h.tokens = bus.Tokens(r.Payload.Tokens)
	case "response_item":
		h.readRaw(r, give)
	case "event_msg":
		h.readEvent(r, give)
	}
}

func (h *history) readEvent(r record, give func(bus.Output)) {
	switch event := r.Payload; event.Type {
	case "task_started":
		h.tokens = bus.Tokens{}
		give(bus.Output{Kind: bus.TurnBegan})
	case "item_completed":
		event.Item.replay(give)
	// A session from before Codex stored items has these two instead.
	case "user_message":
		item{Type: userMessage, Text: event.Message, ClientID: event.Client}.replay(give)
	case "agent_message":
		item{Type: agentMessage, Text: event.Message}.replay(give)
	case "task_complete":
		end := &bus.Turn{Status: bus.TurnCompleted, Text: event.Text, Tokens: h.tokens}
		if event.Error != nil {
			end.Status, end.Error = bus.TurnFailed, cmp.Or(event.Error.text(), noReason)
		}
		give(bus.Output{Kind: bus.TurnEnded, End: end})
	case "turn_aborted":
		give(bus.Output{Kind: bus.TurnEnded, End: &bus.Turn{Status: bus.TurnInterrupted, Tokens: h.tokens}})
	}
}
