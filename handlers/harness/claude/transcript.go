package claude

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Transcript gives the file of a session that runs in cwd, and whether it
// exists yet. A session that began in another directory keeps its file there.
func Transcript(home, cwd, id string) (path string, stored bool) {
	if resolved, err := filepath.EvalSymlinks(cwd); err == nil {
		cwd = resolved
	}
	projects, file := filepath.Join(home, "projects"), id+".jsonl"
	expected := filepath.Join(projects, projectName(cwd), file)
	if _, err := os.Stat(expected); err == nil {
		return expected, true
	}
	others, _ := os.ReadDir(projects)
	for _, project := range others {
		path := filepath.Join(projects, project.Name(), file)
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
	}
	return expected, false
}

// projectName is Claude Code's name for a directory. It counts in UTF-16 units,
// and ends a long name with a hash of the path.
func projectName(cwd string) string {
	const longest = 200
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(cwd)) {
		hash = hash*31 + int32(unit)
		if !alphanumeric(rune(unit)) {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	if len(name) <= longest {
		return string(name)
	}
	return string(name[:longest]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// record is a line of a transcript.
type record struct {
	Type      string  `json:"type"`
	Subtype   string  `json:"subtype"`
	Timestamp string  `json:"timestamp"`
	Message   message `json:"message"`
	Sidechain bool    `json:"isSidechain"`
	Meta      bool    `json:"isMeta"`
	Summary   bool    `json:"isCompactSummary"`
	APIError  bool    `json:"isApiErrorMessage"`
	Source    string  `json:"promptSource"`
	Origin    struct {
		Kind string `json:"kind"`
	} `json:"origin"`
	Attachment struct {
		Type   string  `json:"type"`
		Prompt content `json:"prompt"`
	} `json:"attachment"`
}

// History implements harness.TranscriptReader.
func (Harness) History(transcript string, offset int64, each func(harness.Event)) (int64, error) {
	h := history{each: each, tools: toolNames{}}
	offset, err := harness.TranscriptLines(transcript, offset, h.read)
	h.flush()
	return offset, err
}

// history maps records to output. It may start in the middle of a turn.
type history struct {
	each   func(harness.Event)
	cursor int64
	tools  toolNames
	at     time.Time

	open bool
	turn bus.Turn
	// Each block of a message is a record of its own, and repeats the message's usage and stop reason.
	message  string
	counted  bus.Tokens
	finished bool // that message is the turn's last
}

func (h *history) out(output bus.Output) {
	output.At = h.at
	h.each(harness.Event{Output: output, Cursor: h.cursor})
}

func (h *history) end(status bus.TurnStatus) {
	turn := h.turn
	turn.Status = status
	h.open, h.finished, h.turn = false, false, bus.Turn{}
	h.out(bus.Output{Kind: bus.TurnEnded, End: &turn})
}

func (h *history) flush() {
	if h.finished {
		h.end(bus.TurnCompleted)
	}
}

func (h *history) read(line []byte, cursor int64) {
	h.cursor = cursor
	r, ok := harness.Decode[record](line)
	if !ok || r.Sidechain {
		return
	}
	steer := r.Type == "attachment" && r.Attachment.Type == "queued_command"
	if r.Type != "user" && r.Type != "assistant" && r.Subtype != "turn_duration" && !steer {
		return
	}
	if r.Type != "assistant" || r.Message.ID != h.message {
		h.flush()
	}
	if at, err := time.Parse(time.RFC3339Nano, r.Timestamp); err == nil {
		h.at = at
	}
	switch {
	case steer:
		h.open = true
		h.out(bus.Output{Kind: bus.InputTaken, Text: r.Attachment.Prompt.text(), Joins: true})
	case r.Type == "user":
		h.user(&r)
	case r.Type == "assistant":
		h.assistant(&r)
	case h.open:
		h.end(bus.TurnCompleted)
	}
}

func (h *history) user(r *record) {
	results := false
	for _, b := range r.Message.Content {
		if b.Type == "tool_result" {
			output, _ := h.tools.output(b)
			h.out(output)
			results = true
		}
	}
	text := r.Message.Content.text()
	// Claude Code writes its own notes as the user's too. What was really sent has a source or an origin.
	note := r.Source == "" && r.Origin.Kind == ""
	switch {
	case results:
	case r.Summary:
		h.out(bus.Output{Kind: bus.Compacted, Text: text})
	case note && strings.HasPrefix(text, "[Request interrupted by user"):
		h.end(bus.TurnInterrupted)
	case note && (r.Meta || isLocalCommand(text)):
	default:
		if h.open {
			h.end(bus.TurnInterrupted)
		}
		h.open = true
		h.out(bus.Output{Kind: bus.TurnBegan})
		h.out(bus.Output{Kind: bus.InputTaken, Text: text})
	}
}

// isLocalCommand reports whether text records a slash or shell command that called no model.
func isLocalCommand(text string) bool {
	return strings.HasPrefix(text, "<command-name>") || strings.HasPrefix(text, "<local-command-") || strings.HasPrefix(text, "<bash-")
}

func (h *history) assistant(r *record) {
	text := r.Message.Content.text()
	if r.APIError {
		h.turn.Error = text
		h.end(bus.TurnFailed)
		return
	}
	if r.Message.Model == "<synthetic>" {
		return // filler that closes a turn which was cut short
	}
	if r.Message.ID != h.message {
		h.message, h.counted = r.Message.ID, bus.Tokens{}
	}
	tokens := r.Message.Usage.tokens()
	h.turn.Tokens.Input += tokens.Input - h.counted.Input
	h.turn.Tokens.Output += tokens.Output - h.counted.Output
	h.open, h.counted = true, tokens
	for _, b := range r.Message.Content {
		if output, ok := h.tools.output(b); ok {
			h.out(output)
		}
	}
	if text != "" {
		stop := r.Message.StopReason
		h.turn.Text, h.finished = text, stop == "end_turn" || stop == "stop_sequence" || stop == "refusal"
	}
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
