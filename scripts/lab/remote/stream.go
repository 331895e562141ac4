package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

// Event is an event of any kind.
type Event struct {
	Kind    string          `json:"kind"`
	TurnID  string          `json:"turnId"`
	AgentID string          `json:"agentId"`
	At      time.Time       `json:"at"`
	Text    string          `json:"text"`
	Title   string          `json:"title"`
	Thought string          `json:"thinkingId"`
	Summary string          `json:"summary"`
	ToolID  string          `json:"toolId"`
	Tool    string          `json:"tool"`
	Input   json.RawMessage `json:"input"`
	OK      *bool           `json:"ok"`
	Output  string          `json:"output"`
	Seconds float64         `json:"durationSeconds"`
	Recap   string          `json:"recap"`
	Error   *Error          `json:"error"`
	Prompt  string          `json:"prompt"`
}

func (e Event) terminal() bool {
	return slices.Contains([]string{"turn_completed", "turn_cancelled", "turn_failed", "turn_input_required"}, e.Kind)
}

// Events is a stream or a history.
type Events []Event

// Last gives the last event of that kind, or the zero Event.
func (events Events) Last(kind string) Event {
	for _, e := range slices.Backward(events) {
		if e.Kind == kind {
			return e
		}
	}
	return Event{}
}

// Kinds lists the events' kinds.
func (events Events) Kinds() string {
	kinds := make([]string, len(events))
	for i, e := range events {
		kinds[i] = e.Kind
	}
	return strings.Join(kinds, " ")
}

// Joined joins adjacent deltas.
func (events Events) Joined() (joined Events) {
	for _, e := range events {
		if last := len(joined) - 1; last >= 0 && joined[last].Kind == e.Kind && joined[last].Thought == e.Thought && strings.HasSuffix(e.Kind, "_delta") {
			joined[last].Text += e.Text
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}

// Transcript gives what a history must hold of the streams of a turn that began with text.
func (events Events) Transcript(text string) Events {
	return append(Events{{Kind: "user_message", Text: text}}, slices.DeleteFunc(slices.Clone(events), func(e Event) bool {
		return strings.HasPrefix(e.Kind, "turn_") || strings.HasPrefix(e.Kind, "recap_") || e.Kind == "done"
	}).Joined()...)
}

// check holds a whole stream to the protocol's rules.
func (events Events) check() error {
	count := func(kind string) int { return strings.Count(events.Kinds(), kind) }
	if len(events) == 0 || slices.IndexFunc(events, Event.terminal) != len(events)-1 {
		return errors.New("it does not end with its only terminal event")
	}
	end, recap := events[len(events)-1], events.Last("recap_end")
	switch {
	case count("user_message") > 0 || count("turn_started") > 1 || count("done") > 1:
		return errors.New("it has an event too many")
	case count("recap_start") != count("recap_end") || end.Kind == "turn_completed" && count("recap_end") != 1:
		return errors.New("its recap is not one pair")
	case len(utf16.Encode([]rune(recap.Recap))) > 200 || len(utf16.Encode([]rune(recap.Text))) > 2000:
		return errors.New("its recap is too long")
	case (end.Kind == "turn_failed") != (end.Error != nil) || (end.Kind == "turn_input_required") != (end.Prompt != ""):
		return errors.New("its terminal event has the wrong fields")
	}
	return nil
}

// Stream is the reply to an agent.send. Ending the context that it was opened with hangs up.
type Stream struct {
	// Events are those read so far.
	Events Events
	body   io.ReadCloser
	lines  *bufio.Reader
}

// Send opens a stream, and returns once the turn is accepted.
func (c Client) Send(ctx context.Context, params Params) (*Stream, error) {
	response, err := c.post(ctx, "agent.send", params)
	if err != nil {
		return nil, err
	}
	return Read(response)
}

// Read takes over a reply that should be a stream.
func Read(response *http.Response) (*Stream, error) {
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return &Stream{body: response.Body, lines: bufio.NewReader(response.Body)}, nil
	}
	defer response.Body.Close()
	if _, err := ReadResult(response); err != nil {
		return nil, err
	}
	return nil, errors.New("the reply is a result, not a stream")
}

// Until reads up to the next event of that kind. It fails with io.EOF if the stream ends first.
func (s *Stream) Until(kind string) (Event, error) {
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return Event{}, err
		}
		if data, found := strings.CutPrefix(line, "data: "); found {
			var e Event
			if err := strict(strings.NewReader(data), &e); err != nil {
				return e, err
			}
			if s.Events = append(s.Events, e); e.Kind == kind {
				return e, nil
			}
		}
	}
}

// Rest reads to the end, and gives the whole stream.
func (s *Stream) Rest() (Events, error) {
	defer s.body.Close()
	_, err := s.Until("")
	if errors.Is(err, io.EOF) {
		err = s.Events.check()
	} else if err == nil {
		err = errors.New("an event has no kind")
	}
	if err != nil {
		return s.Events, fmt.Errorf("the stream (%s): %w", s.Events.Kinds(), err)
	}
	return s.Events, nil
}

// Turn is Send, then Rest.
func (c Client) Turn(ctx context.Context, params Params) (Events, error) {
	stream, err := c.Send(ctx, params)
	if err != nil {
		return nil, err
	}
	return stream.Rest()
}
