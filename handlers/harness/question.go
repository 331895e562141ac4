package harness

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"supercode/bus"
)

// WithChoices spells a model's question for the owner.
func WithChoices(question string, choices []string) string {
	if len(choices) == 0 {
		return question
	}
	return question + " (" + strings.Join(choices, " / ") + ")"
}

// JoinAnswers gives the text for Conn.Respond that Answers divides into exactly these.
func JoinAnswers(answers []string) string {
	if len(answers) == 1 {
		return answers[0]
	}
	text, _ := json.Marshal(answers) // strings always marshal
	return string(text)
}

// Answers divides the owner's text among that many questions: a string of a JSON list or a line
// for each if it has as many, and otherwise the whole text for all of them.
func Answers(text string, questions int) []string {
	text = strings.TrimSpace(text)
	var answers []string
	if questions < 2 || json.Unmarshal([]byte(text), &answers) != nil || len(answers) != questions {
		answers = strings.Split(text, "\n")
	}
	if len(answers) != questions {
		return slices.Repeat([]string{text}, questions)
	}
	for i, answer := range answers {
		answers[i] = strings.TrimSpace(answer)
	}
	return answers
}

// Form is the schema of what an MCP server asks the user for.
type Form struct {
	Properties map[string]struct{ Type string }
}

// Fill completes the form, from a JSON object or from the value of its one field.
func (f Form) Fill(text string) (map[string]json.RawMessage, error) {
	content := map[string]json.RawMessage{}
	if len(f.Properties) == 0 {
		return content, nil
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") && json.Unmarshal([]byte(text), &content) == nil {
		return content, nil
	}
	names := slices.Sorted(maps.Keys(f.Properties))
	value := []byte(text)
	if f.Properties[names[0]].Type == "string" {
		value, _ = json.Marshal(text) // a string always marshals
	}
	if len(names) > 1 || !json.Valid(value) {
		return nil, bus.Errorf(bus.Invalid, "answer this form with a JSON object that has %s", strings.Join(names, ", "))
	}
	return map[string]json.RawMessage{names[0]: value}, nil
}
