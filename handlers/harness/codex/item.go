package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// item is one step of a turn. The protocol and the transcript hold the same
// items, in camelCase and in snake_case.
type item struct {
	Type, ID, Status string

	ClientID       string
	StoredClientID string `json:"client_id"`
	Text           string
	Content        parts
	Summary        parts
	StoredSummary  parts `json:"summary_text"`
	Questions      []struct {
		Title   string
		Options []string
	}

	toolInput
	AggregatedOutput string
	StoredOutput     string `json:"aggregated_output"`
	ExitCode         int
	StoredExitCode   int `json:"exit_code"`
	Server, Tool     string
	Arguments        json.RawMessage
	Result           struct{ Content parts }
	Error            *failure
}

// toolInput is what Codex's own tools are given.
type toolInput struct {
	Command commandLine     `json:"command,omitempty"`
	Changes json.RawMessage `json:"changes,omitempty"`
	Query   string          `json:"query,omitempty"`
	Path    string          `json:"path,omitempty"`
	Prompt  string          `json:"prompt,omitempty"`
}

// commandLine is a string in the protocol, and a list of words in the transcript.
type commandLine string

func (c *commandLine) UnmarshalJSON(data []byte) error {
	var words []string
	if json.Unmarshal(data, &words) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$`|&;<>()*?[]{}#~!") {
			words[i] = bus.ShellQuote(word)
		}
	}
	*c = commandLine(strings.Join(words, " "))
	return nil
}

// The kinds of item that are not tool calls, and the one tool that can outlive its turn.
const (
	userMessage  = "usermessage"
	agentMessage = "agentmessage"
	plan         = "plan"
	reasoning    = "reasoning"
	compaction   = "contextcompaction"
	command      = "commandexecution"
)

func (i item) kind() string { return strings.ToLower(i.Type) }

func (i item) clientID() string { return cmp.Or(i.ClientID, i.StoredClientID) }

// text gives the words of a message or of reasoning.
func (i item) text() string {
	text := cmp.Or(i.Text, i.Summary.text(), i.StoredSummary.text(), i.Content.text())
	// A question that does not stop the turn is answered by the next input.
	for _, question := range i.Questions {
		if !strings.Contains(text, question.Title) {
			text = strings.TrimSpace(text + "\n" + harness.WithChoices(question.Title, question.Options))
		}
	}
	return text
}

// call gives the tool call that the item is, or nil.
func (i item) call() *bus.Tool {
	tool := &bus.Tool{ID: i.ID, Input: i.Arguments}
	switch i.kind() {
	case command:
		tool.Name = "exec_command"
	case "filechange":
		tool.Name, tool.Title = "apply_patch", paths(i.Changes)
	case "mcptoolcall":
		tool.Name = "mcp__" + i.Server + "__" + i.Tool
	case "dynamictoolcall", "collabagenttoolcall":
		tool.Name = i.Tool
	case "websearch":
		tool.Name = "web_search"
	case "imageview":
		tool.Name = "view_image"
	case "imagegeneration":
		tool.Name = "image_generation"
	case "sleep":
		tool.Name = "sleep"
	default:
		return nil
	}
	if tool.Input == nil {
		tool.Input, _ = json.Marshal(i.toolInput) // strings, and JSON that was just read
	}
	return tool
}

// result gives the end of a call.
func (i item) result(call *bus.Tool) *bus.Tool {
	title := ""
	if code := cmp.Or(i.ExitCode, i.StoredExitCode); code != 0 {
		title = "Exit code " + strconv.Itoa(code)
	}
	return &bus.Tool{
		ID: call.ID, Name: call.Name, Title: title,
		Output: cmp.Or(i.AggregatedOutput, i.StoredOutput, i.Result.Content.text(), i.Error.text()),
		Failed: i.Status == "failed" || i.Status == "declined",
	}
}

// paths names the files of a file change in the protocol.
func paths(changes json.RawMessage) string {
	files := harness.Parse[[]struct{ Path string }](changes)
	var names []string
	for _, file := range files {
		names = append(names, file.Path)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// title gives the heading in bold with which a summary of reasoning opens, once it is whole.
func title(summary string) (string, bool) {
	rest, bold := strings.CutPrefix(summary, "**")
	heading, _, closed := strings.Cut(rest, "**")
	return heading, bold && closed && heading != ""
}

// replay gives all the output of a finished item.
func (i item) replay(each func(bus.Output)) {
	text := i.text()
	switch kind := i.kind(); {
	case kind == userMessage && i.clientID() != denialID:
		each(bus.Output{Kind: bus.InputTaken, Text: text})
	case (kind == agentMessage || kind == plan) && text != "":
		each(bus.Output{Kind: bus.TextDelta, Text: text})
	case kind == reasoning && text != "":
		if heading, ok := title(text); ok {
			each(bus.Output{Kind: bus.ThinkingTitle, Thought: i.ID, Text: heading})
		}
		each(bus.Output{Kind: bus.ThinkingDelta, Thought: i.ID, Text: text})
	case kind == compaction:
		each(bus.Output{Kind: bus.Compacted})
	default:
		if call := i.call(); call != nil {
			each(bus.Output{Kind: bus.ToolStarted, Tool: call})
			each(bus.Output{Kind: bus.ToolEnded, Tool: i.result(call)})
		}
	}
}
