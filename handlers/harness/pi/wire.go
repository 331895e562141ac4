package pi

import (
	"cmp"
	"encoding/json"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness/stdio"
)

// command is a line to pi.
type command struct {
	Type      string        `json:"type"`
	ID        string        `json:"id,omitempty"`
	Message   *string       `json:"message,omitempty"`
	Images    []stdio.Block `json:"images,omitempty"`
	Behavior  string        `json:"streamingBehavior,omitempty"`
	Value     *string       `json:"value,omitempty"`
	Confirmed bool          `json:"confirmed,omitempty"`
	Cancelled bool          `json:"cancelled,omitempty"`
}

// event is a line from pi, or of its transcript.
type event struct {
	Type, ID string
	// Message is a message, or the text of a dialog.
	Message json.RawMessage

	Command, Error string
	Success        bool
	Data           state

	Update struct{ Type, Delta string } `json:"assistantMessageEvent"`

	ToolCallID, ToolName string
	Args                 json.RawMessage
	IsError              bool
	Result               struct {
		Content content
		Summary string
	}
	WillRetry bool
	Summary   string

	Method, Title string
	Options       []string
}

type state struct {
	SessionID, SessionFile string
	IsStreaming            bool
	Model                  struct {
		Provider, ID string
		Input        []string
	}
}

type message struct {
	Role                     string
	Content                  content
	StopReason, ErrorMessage string
	Usage                    struct{ Input, Output, CacheRead, CacheWrite int64 }
	ToolCallID, ToolName     string
	IsError                  bool
}

type part struct {
	Type, Text, Thinking, ID, Name string
	Arguments                      json.RawMessage
}

// content is a list of parts, for which a string may stand.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var text strings.Builder
	for _, part := range c {
		text.WriteString(part.Text)
	}
	return text.String()
}

// addTo makes an assistant's message the latest step of a turn.
func (m message) addTo(turn *bus.Turn) {
	turn.Text = cmp.Or(m.Content.text(), turn.Text)
	turn.Tokens.Input += m.Usage.Input + m.Usage.CacheRead + m.Usage.CacheWrite
	turn.Tokens.Output += m.Usage.Output
	turn.Status, turn.Error = bus.TurnCompleted, ""
	switch m.StopReason {
	case "aborted":
		turn.Status = bus.TurnInterrupted
	case "error":
		turn.Status, turn.Error = bus.TurnFailed, m.ErrorMessage
	}
}
