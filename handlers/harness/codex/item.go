package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// item is one step of a turn, as a terminal shows it. The protocol and the
// rollout hold the same items, in camelCase and in snake_case.
type item struct {
	Type, ID, Status string

	ClientID       string
	StoredClientID string `json:"client_id"`
	Text, Phase    string
	Content        parts
	Summary        parts
	StoredSummary  parts `json:"summary_text"`
	Questions      []struct {
		Title   string
		Options []string
	}

	Command   commandLine
	Source    string
	ProcessID string `json:"process_id"`
	Changes   json.RawMessage

	// Of subagents.
	Tool, Kind, Prompt string
	Agents             map[string]json.RawMessage `json:"agents_states"`
	AgentPath          string                     `json:"agent_path"`
	AgentThread        string                     `json:"agent_thread_id"`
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

// The kinds of item that we read.
const (
	userMessage      = "usermessage"
	agentMessage     = "agentmessage"
	plan             = "plan"
	reasoning        = "reasoning"
	compaction       = "contextcompaction"
	command          = "commandexecution"
	subagentActivity = "subagentactivity"
	reviewBegan      = "enteredreviewmode"
)

func (i item) kind() string { return strings.ToLower(i.Type) }

func (i item) clientID() string { return cmp.Or(i.ClientID, i.StoredClientID) }

func (i item) isSpeech() bool { return i.kind() == agentMessage || i.kind() == plan }

func (i item) fromModel() bool { return i.isSpeech() || i.kind() == reasoning }

// byScript reports whether a script of code mode made the call, and so got its result.
func (i item) byScript() bool { return strings.HasPrefix(i.ID, "exec-") }

// byUser reports whether it is a command that the user typed after a "!".
func (i item) byUser() bool { return i.kind() == command && plainName(i.Source) == "usershell" }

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

// events gives the input, the words or the compaction that a finished item is.
func (i item) events() (events []harness.Event) {
	add := func(output bus.Output) { events = append(events, harness.Event{Output: output}) }
	switch kind, text := i.kind(), i.text(); {
	case kind == userMessage && i.clientID() != denialID:
		add(bus.Output{Kind: bus.InputTaken, Text: text})
	case i.byUser():
		add(bus.Output{Kind: bus.InputTaken, Text: "!" + string(i.Command)})
	case i.isSpeech() && text != "":
		add(bus.Output{Kind: bus.TextDelta, Text: text})
	case kind == reasoning && text != "":
		if heading, ok := title(text); ok {
			add(bus.Output{Kind: bus.ThinkingTitle, Thought: i.ID, Text: heading})
		}
		add(bus.Output{Kind: bus.ThinkingDelta, Thought: i.ID, Text: text})
	case kind == compaction:
		add(bus.Output{Kind: bus.Compacted})
	}
	return events
}
