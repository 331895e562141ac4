package view

import (
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/remote"
)

const attack = "\x1b]0;owned\x07"

func foreignText() *rapid.Generator[string] {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{attack, "\r", "\n", "\t", "\u009b", "word ", "日本語", strings.Repeat("x", 90)}), 0, 8)
	return rapid.Map(pieces, func(pieces []string) string { return strings.Join(pieces, "") })
}

// checkScreen resizes a model and presses keys, and fails unless each screen fits and holds no foreign control.
func checkScreen(t *rapid.T, model tea.Model, keys ...rune) {
	width, height := rapid.IntRange(1, 130).Draw(t, "width"), rapid.IntRange(1, 40).Draw(t, "height")
	model.Update(tea.WindowSizeMsg{Width: width, Height: height})
	for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 1, 4).Draw(t, "keys") {
		model.Update(tea.KeyPressMsg{Code: key})
		rows := strings.Split(model.View().Content, "\n")
		for _, row := range rows {
			if len(rows) != height || ansi.StringWidth(row) > width || strings.Contains(row, "\x1b]") || strings.ContainsFunc(ansi.Strip(row), unicode.IsControl) {
				t.Fatalf("one of %d rows is %q", len(rows), row)
			}
		}
	}
}

func TestTopFitsAnyScreenAndAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b board
		for _, text := range rapid.SliceOfN(foreignText(), 0, 12).Draw(t, "texts") {
			b.machine = text
			b.peers = append(b.peers, bus.Peer{Address: text, Name: text, Harness: text, Cwd: text, Machine: text, Stale: len(text)%2 == 0})
			b.problems = append(b.problems, bus.Problem{ID: text, Agent: text, Reason: text, Remedy: text, Since: time.Now()})
			b.mail = append(b.mail, bus.Report{Message: bus.Message{ID: text, FromName: text, ToName: text, Body: text}, Reason: text})
		}
		model := &top{}
		model.Update(b)
		checkScreen(t, model, tea.KeyDown, tea.KeyTab, tea.KeyPgDown, tea.KeyEnter, 'm')
	})
}

func TestAttachFitsAnyScreenAndAnyText(t *testing.T) {
	kinds := rapid.SampledFrom([]bus.OutputKind{bus.InputTaken, bus.TextDelta, bus.ToolStarted, bus.ToolEnded, bus.RequestRaised, bus.TurnEnded, bus.RuntimeEnded})
	rapid.Check(t, func(t *rapid.T) {
		model := &attach{conn: &remote.Conn{}, editor: newEditor()}
		model.writer.Page = &model.page
		for _, text := range rapid.SliceOfN(foreignText(), 0, 12).Draw(t, "texts") {
			model.Update([]harness.Event{{Request: &harness.Request{ID: "1", Summary: text}, Output: bus.Output{
				Kind: kinds.Draw(t, "kind"), Text: text, Tool: &bus.Tool{Name: text, Input: []byte(text), Output: text}, End: &bus.Turn{Status: bus.TurnFailed, Error: text},
			}}})
		}
		checkScreen(t, model, tea.KeyPgUp, tea.KeyPgDown, tea.KeyUp)
	})
}
