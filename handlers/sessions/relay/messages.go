package relay

import (
	"encoding/json"
	"net/http"
	"slices"

	"supercode/bus"
	"supercode/bus/sys/httpserve"
	"supercode/handlers/harness/claude/peer"
)

// idleLine is all that a relay's model ever says. Claude Code shows a session's
// last words to its peers, who must not take them for the sender's.
const idleLine = "relay, not the session's status"

// request is what we read of a Messages API request. Its history says nothing
// that the queue does not, and cannot be trusted to say whether a send is done.
type request struct {
	Model    string     `json:"model"`
	Stream   bool       `json:"stream"`
	Messages []struct{} `json:"messages"`
	Tools    []tool     `json:"tools"`
}

type tool struct {
	Name string `json:"name"`
}

type message struct {
	ID           string  `json:"id"`
	Type         string  `json:"type"`
	Role         string  `json:"role"`
	Model        string  `json:"model"`
	Content      []block `json:"content"`
	StopReason   *string `json:"stop_reason"`
	StopSequence *string `json:"stop_sequence"`
	Usage        usage   `json:"usage"`
}

// block is a content block, or a delta of one or of the message.
type block struct {
	Type        string          `json:"type,omitempty"`
	Text        *string         `json:"text,omitempty"`
	ID          string          `json:"id,omitempty"`
	Name        string          `json:"name,omitempty"`
	Input       json.RawMessage `json:"input,omitempty"`
	PartialJSON string          `json:"partial_json,omitempty"`
	StopReason  *string         `json:"stop_reason,omitempty"`
}

// usage is always zero: no model runs.
type usage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
}

type streamEvent struct {
	Type    string   `json:"type"`
	Message *message `json:"message,omitempty"`
	Index   *int     `json:"index,omitempty"`
	Block   *block   `json:"content_block,omitempty"`
	Delta   *block   `json:"delta,omitempty"`
	Usage   *usage   `json:"usage,omitempty"`
}

func (s *endpointClient) countTokens(w http.ResponseWriter, r *http.Request) {
	const bytesPerToken = 4
	if body, size := read[request](w, r); body != nil {
		httpserve.WriteJSON(w, http.StatusOK, struct {
			Input int `json:"input_tokens"`
		}{1 + size/bytesPerToken})
	}
}

func (s *endpointClient) messages(w http.ResponseWriter, r *http.Request) {
	body, _ := read[request](w, r)
	if body == nil {
		return
	}
	var call peer.Call
	var err error
	// A request without the tool, such as one for a title, would waste the send.
	if slices.Contains(body.Tools, tool{peer.Tool}) {
		call, err = s.take(r.Context())
	}
	answer := message{
		ID: "msg_" + bus.RandomHex(12), Type: "message", Role: "assistant", Model: body.Model,
		Content: []block{{Type: "text", Text: new(idleLine)}}, StopReason: new("end_turn"),
	}
	if err == nil && call != (peer.Call{}) {
		use := block{Type: "tool_use", ID: "toolu_" + bus.RandomHex(12), Name: peer.Tool}
		use.Input, err = bus.Encode(call)
		answer.Content, answer.StopReason = []block{use}, new("tool_use")
	}
	switch {
	case err != nil:
		refuse(w, http.StatusInternalServerError, "api_error", "the relay's queue cannot be read: "+err.Error())
	case body.Stream:
		stream(w, answer)
	default:
		httpserve.WriteJSON(w, http.StatusOK, answer)
	}
}

// stream sends a message of one block as server-sent events.
func stream(w http.ResponseWriter, answer message) {
	empty, end := answer.Content[0], block{StopReason: answer.StopReason}
	var delta block
	if empty.Text != nil {
		delta, empty.Text = block{Type: "text_delta", Text: empty.Text}, new("")
	} else {
		delta, empty.Input = block{Type: "input_json_delta", PartialJSON: string(empty.Input)}, json.RawMessage("{}")
	}
	answer.Content, answer.StopReason = []block{}, nil
	httpserve.BeginEvents(w)
	for _, event := range []streamEvent{
		{Type: "message_start", Message: &answer},
		{Type: "content_block_start", Index: new(0), Block: &empty},
		{Type: "content_block_delta", Index: new(0), Delta: &delta},
		{Type: "content_block_stop", Index: new(0)},
		{Type: "message_delta", Delta: &end, Usage: &usage{}},
		{Type: "message_stop"},
	} {
		_ = httpserve.WriteEvent(w, httpserve.Label{Event: event.Type}, event) // it fails only if the relay has gone
	}
}
