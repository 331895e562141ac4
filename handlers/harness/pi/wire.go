package pi

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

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

// event is a line from pi.
type event struct {
	Type, ID string
	// Message is a message, or the text of a dialog.
	Message json.RawMessage

	Command, Error string
	Success        bool
	Data           state

	Update struct{ Type, Delta string } `json:"assistantMessageEvent"`

	ToolCallID, ToolName string
	// ParentToolCallID marks a call that a script made, whose result the model does not get.
	ParentToolCallID string
	IsError          bool
	Result           struct {
		Content              content
		Summary              string
		Usage                usage
		EstimatedTokensAfter int64
	}
	WillRetry    bool
	ErrorMessage string
	DelayMs      int64

	Method, Title string
	Options       []string
}

// entry is a line of a transcript.
type entry struct {
	Type, CustomType, Summary string
	Timestamp                 time.Time
	Message                   message
	Content                   content
	Data                      struct {
		message
		ID string
	}
}

// state is the data of a response.
type state struct {
	Disposition            string // what became of a prompt
	SessionID, SessionFile string
	IsStreaming            bool
	Model                  struct {
		Provider, ID  string
		Input         []string
		ContextWindow int64
	}
}

type message struct {
	Role                     string
	Content                  content
	StopReason, ErrorMessage string
	Usage                    usage
	ToolCallID, ToolName     string
	IsError                  bool
}

type usage struct {
	Input, Output, CacheRead, CacheWrite int64
	Cost                                 struct{ Total float64 }
}

func (u usage) input() int64 { return u.Input + u.CacheRead + u.CacheWrite }

func (u usage) addTo(turn *bus.Turn) {
	turn.Tokens.Input += u.input()
	turn.Tokens.Output += u.Output
	turn.Cost += stdio.Micros(u.Cost.Total)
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

// answered reports whether an assistant's message is a model's whole reply, and not pi's note of a failure.
func (m message) answered() bool { return m.StopReason != "error" && m.StopReason != "aborted" }

// addTo makes an assistant's message the latest step of a turn.
func (m message) addTo(turn *bus.Turn) {
	turn.Text = cmp.Or(m.Content.text(), turn.Text)
	turn.Context.Used = cmp.Or(m.Usage.input()+m.Usage.Output, turn.Context.Used)
	m.Usage.addTo(turn)
	m.conclude(turn)
}

// conclude gives a turn the status that it has if the message is its last.
func (m message) conclude(turn *bus.Turn) {
	turn.Status, turn.Error, turn.Pause = bus.TurnCompleted, "", nil
	switch m.StopReason {
	case "aborted":
		turn.Status = bus.TurnInterrupted
	case "error":
		fail(turn, m.ErrorMessage)
	}
}

func fail(turn *bus.Turn, reason string) {
	turn.Status, turn.Error, turn.Pause = bus.TurnFailed, reason, stdio.PauseOf(0, reason, loginCommand)
}
