package view

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"supercode/cmd/supercode/plain"
	"supercode/cmd/supercode/transcript"
)

// The views use the terminal's own palette, and say nothing by colour alone.

func bold(text string) string  { return lipgloss.NewStyle().Bold(true).Render(text) }
func faint(text string) string { return lipgloss.NewStyle().Faint(true).Render(text) }

func paint(voice transcript.Voice, text string) string {
	style := lipgloss.NewStyle()
	switch voice {
	case transcript.Person:
		style = style.Bold(true)
	case transcript.Mail:
		style = style.Foreground(lipgloss.Cyan)
	case transcript.Tool:
		style = style.Foreground(lipgloss.Green)
	case transcript.Aside:
		style = style.Faint(true)
	case transcript.Request:
		style = style.Foreground(lipgloss.Yellow)
	case transcript.Trouble:
		style = style.Foreground(lipgloss.Red)
	case transcript.Agent:
	}
	return style.Render(text)
}

// size is the terminal's, in cells.
type size struct{ width, height int }

// fit cuts or pads text to that many cells.
func fit(text string, width int) string {
	text = ansi.Truncate(text, max(width, 0), "…")
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// spread puts left and right at the ends of a line.
func (s size) spread(left, right string) string {
	return fit(left, s.width-ansi.StringWidth(right)-1) + " " + right
}

func (s size) rule(title string) string {
	if title != "" {
		title = " " + title + " "
	}
	return faint("──") + bold(title) + faint(strings.Repeat("─", max(s.width-2-ansi.StringWidth(title), 0)))
}

// keys writes a line of help from pairs of a key and what it does.
func keys(pairs ...string) string {
	var parts []string
	for i := 0; i+1 < len(pairs); i += 2 {
		parts = append(parts, bold(pairs[i])+" "+faint(pairs[i+1]))
	}
	return strings.Join(parts, "  ")
}

// notice is the outcome of the last action.
type notice struct {
	text string
	bad  bool
}

func failure(err error) notice { return notice{err.Error(), true} }

// rows wraps a notice, since an error ends with what to do about it.
func (n notice) rows(width int) []string {
	if n.text == "" {
		return nil
	}
	voice := transcript.Tool
	if n.bad {
		voice = transcript.Trouble
	}
	return line{voice: voice, text: plain.Shorten(plain.Line(n.text), 3*width)}.rows(width)
}

// screen is a whole view: body, padded so that footer ends on the last row.
// The footer's last but one row ends the editor, if there is one.
func (s size) screen(body, footer []string, editor *editor) tea.View {
	rows := make([]string, max(s.height-len(footer), 0), max(s.height, len(footer)))
	copy(rows, body)
	rows = append(rows, footer...)
	rows = rows[len(rows)-s.height:]
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, s.width, "…")
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	view.AltScreen = true
	if editor != nil {
		view.Cursor = editor.Cursor()
		if view.Cursor != nil {
			view.Cursor.Y += s.height - 1 - editor.Height()
		}
	}
	return view
}
