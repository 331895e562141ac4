package codex

import (
	"bytes"
	"encoding/json"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"supercode/handlers/harness"
)

// rollout is the path of a transcript, by Codex's name for one.
//
// It holds each step twice: as an event, which is what a terminal shows, and as a response item, which is what the
// model said or gets. Only response items tell what reached the model: an event has a tool's whole output although
// the model gets it cut, and has the calls that a script made, whose results the model does not get at all.
//
// What a line means follows from it and the lines before it, so a reader may start anywhere and keeps no state.
type rollout string

// record is a line of a rollout.
type record struct {
	start int64 // its offset

	Timestamp string
	Type      string
	Payload   payload
	Metadata  struct {
		Compaction bool `json:"compaction_output"`
	}
}

// payload has the members of every record that we read.
type payload struct {
	Type, ID string
	Turn     string `json:"turn_id"`

	// Of response items.
	Role, Author    string
	Content, Output parts
	Name, Namespace string
	Call            string `json:"call_id"`
	Input           string
	Arguments       json.RawMessage
	Action          json.RawMessage
	Origin          struct {
		Kinds []string `json:"content_item_kinds"`
	} `json:"internal_chat_message_metadata_passthrough"`

	// Of events.
	Item        item
	StartedAt   int64 `json:"started_at_ms"`
	Message     string
	Client      string `json:"client_id"`
	LastText    string `json:"last_agent_message"`
	Error       *failure
	Attribution struct {
		Trigger string `json:"turn_trigger"`
	} `json:"turn_attribution"`
	Info *struct {
		Last   storedUsage `json:"last_token_usage"`
		Window int64       `json:"model_context_window"`
	}
	Limits *rateLimits `json:"rate_limits"`

	TurnUsage storedUsage `json:"turn_token_usage"`

	// Of a turn's context, and of a change of settings.
	storedSettings
	Settings *storedSettings `json:"thread_settings"`
}

type storedUsage struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Total  int64 `json:"total_tokens"`
}

// The types of record, and the events that bound a turn or end an item.
const (
	eventRecord    = "event_msg"
	responseRecord = "response_item"

	turnStarted   = "task_started"
	turnCompleted = "task_complete"
	turnAborted   = "turn_aborted"
	itemCompleted = "item_completed"
)

func (r record) at() time.Time {
	at, _ := time.Parse(time.RFC3339, r.Timestamp)
	return at
}

// event gives the type of an event, and "" for any other record.
func (r record) event() string {
	if r.Type != eventRecord {
		return ""
	}
	return r.Payload.Type
}

// response gives the type of a response item, and "" for any other record.
func (r record) response() string {
	if r.Type != responseRecord {
		return ""
	}
	return r.Payload.Type
}

// item gives the item that an event completes, or an empty one.
func (r record) item() item {
	switch r.event() {
	case itemCompleted:
		return r.Payload.Item
	// A session from before Codex stored items has these two instead.
	case "user_message":
		return item{Type: userMessage, Text: r.Payload.Message, ClientID: r.Payload.Client}
	case "agent_message":
		return item{Type: agentMessage, Text: r.Payload.Message}
	}
	return item{}
}

func (r record) isCall() bool { return strings.HasSuffix(r.response(), "_call") }

func (r record) isResult() bool {
	return strings.HasSuffix(r.response(), "_output") && r.Payload.Call != ""
}

func (r record) isMessage(role string) bool {
	return r.response() == "message" && r.Payload.Role == role
}

// fromModel reports whether the model said this in a step of the conversation, which a compaction is not.
func (r record) fromModel() bool {
	return !r.Metadata.Compaction && (r.isCall() || r.isMessage("assistant") || r.response() == reasoning || r.item().fromModel())
}

// modelWords has a word of every line that is fromModel.
var modelWords = []string{`"assistant"`, `_call"`, `"reasoning"`, `"AgentMessage"`, `"Reasoning"`, `"Plan"`}

// codexSays gives the text of a message that Codex put into the conversation in its user's role, or "".
func (r record) codexSays() string {
	byUser := func(kind string) bool { return strings.HasPrefix(kind, "user.") || kind == "unknown" }
	if kinds := r.Payload.Origin.Kinds; !r.isMessage("user") || len(kinds) == 0 || slices.ContainsFunc(kinds, byUser) {
		return ""
	}
	return r.Payload.Content.text()
}

// mentions reports whether a line has one of these words. It spares parsing most lines.
func mentions(line []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(line, []byte(word)) })
}

func parseRecord(line []byte, start int64) record {
	r := harness.Parse[record](line)
	r.start = start
	return r
}

// from calls each for the events and response items from offset on, with the offset after each, and gives the offset after the last line.
func (path rollout) from(offset int64, each func(r record, end int64)) (int64, error) {
	return harness.TranscriptLines(string(path), offset, func(line []byte, end int64) {
		if mentions(line, `"`+eventRecord+`"`, `"`+responseRecord+`"`) {
			each(parseRecord(line, end-int64(len(line))-1), end)
		}
	})
}

// before gives the records before offset that mention one of these words, the latest first. It ends early if the file cannot be read.
func (path rollout) before(offset int64, words ...string) iter.Seq[record] {
	return func(yield func(record) bool) {
		file, err := os.Open(string(path))
		if err != nil {
			return
		}
		defer file.Close()
		var rest []byte // from offset on, up to the last line given
		for size := int64(8 << 10); offset > 0; size = min(2*size, max(1<<20, int64(len(rest)))) {
			size = min(size, offset)
			offset -= size
			data := append(make([]byte, size, size+int64(len(rest))), rest...)
			if _, err := file.ReadAt(data[:size], offset); err != nil {
				return
			}
			for rest = data; len(rest) > 0; {
				start := bytes.LastIndexByte(rest[:len(rest)-1], '\n') + 1
				if start == 0 && offset > 0 {
					break
				}
				if line := rest[start:]; mentions(line, words...) && !yield(parseRecord(line, offset+int64(start))) {
					return
				}
				rest = rest[:start]
			}
		}
	}
}

// turnBefore is before, as far back as the start of the turn, which it gives too.
func (path rollout) turnBefore(offset int64, words ...string) iter.Seq[record] {
	return func(yield func(record) bool) {
		for r := range path.before(offset, slices.Concat(words, []string{`"` + turnStarted + `"`})...) {
			if !yield(r) || r.event() == turnStarted {
				return
			}
		}
	}
}
