package codex

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
)

// record is a line of a transcript, which Codex calls a rollout.
type record struct {
	Timestamp string
	Type      string
	Payload   struct {
		Type    string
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

// History implements harness.Historian.
func (Harness) History(transcript string, offset int64, each func(bus.Output)) (int64, error) {
	var tokens bus.Tokens
	return harness.FileLines(transcript, offset, func(line []byte) { replay(line, &tokens, each) })
}

// replay maps one line. tokens carries the running turn's count from line to line.
func replay(line []byte, tokens *bus.Tokens, each func(bus.Output)) {
	// Most of a transcript is the model's raw input, which repeats the events.
	if !bytes.Contains(line, []byte(`"event_msg"`)) && !bytes.Contains(line, []byte(`"token_usage_record"`)) && !bytes.Contains(line, []byte(injectedPrefix)) {
		return
	}
	r, _ := decode[record](line)
	if r.Type == "token_usage_record" {
		*tokens = bus.Tokens(r.Payload.Tokens)
	}
	at, _ := time.Parse(time.RFC3339, r.Timestamp)
	give := func(output bus.Output) {
		output.At = at
		each(output)
	}
	if r.Type == "response_item" && strings.HasPrefix(r.Payload.ID, injectedPrefix) {
		give(bus.Output{Kind: bus.InputTaken, Text: r.Payload.Content.text()})
	}
	if r.Type != "event_msg" {
		return
	}
	switch event := r.Payload; event.Type {
	case "task_started":
		*tokens = bus.Tokens{}
		give(bus.Output{Kind: bus.TurnBegan})
	case "item_completed":
		event.Item.replay(give)
	// A session from before Codex stored items has these two instead.
	case "user_message":
		item{Type: userMessage, Text: event.Message, ClientID: event.Client}.replay(give)
	case "agent_message":
		item{Type: agentMessage, Text: event.Message}.replay(give)
	case "task_complete":
		end := &bus.Turn{Status: bus.TurnCompleted, Text: event.Text, Tokens: *tokens}
		if event.Error != nil {
			end.Status, end.Error = bus.TurnFailed, cmp.Or(event.Error.text(), noReason)
		}
		give(bus.Output{Kind: bus.TurnEnded, End: end})
	case "turn_aborted":
		give(bus.Output{Kind: bus.TurnEnded, End: &bus.Turn{Status: bus.TurnInterrupted, Tokens: *tokens}})
	}
}
