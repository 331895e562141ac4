package harness

import (
	"slices"
	"strings"
)

// WithChoices spells a model's question for the owner.
func WithChoices(question string, choices []string) string {
	if len(choices) == 0 {
		return question
	}
	return question + " (" + strings.Join(choices, " / ") + ")"
}

// Answers divides the owner's text among that many questions: a line for each
// if it has as many, and otherwise the whole text for all of them.
func Answers(text string, questions int) []string {
	text = strings.TrimSpace(text)
	lines := strings.Split(text, "\n")
	if len(lines) != questions {
		return slices.Repeat([]string{text}, questions)
	}
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines
}
