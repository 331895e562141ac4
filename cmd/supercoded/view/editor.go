package view

import (
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"supercode/bus"
)

// editor is where a person types.
type editor struct{ textarea.Model }

func newEditor() *editor {
	e := &editor{textarea.New()}
	e.Prompt, e.ShowLineNumbers = "> ", false
	e.DynamicHeight, e.MinHeight, e.MaxHeight, e.MaxContentHeight, e.MaxWidth, e.CharLimit = true, 1, 6, bus.MaxBody, 0, 0
	e.KeyMap.InsertNewline.SetKeys("ctrl+j", "alt+enter", "shift+enter")
	e.KeyMap.Paste.SetEnabled(false) // the terminal pastes
	e.SetStyles(textarea.Styles{Cursor: textarea.CursorStyle{Shape: tea.CursorBar}})
	e.SetVirtualCursor(false)
	e.SetHeight(1)
	e.Focus()
	return e
}

func (e *editor) update(msg tea.Msg) (cmd tea.Cmd) {
	if paste, pasted := msg.(tea.PasteMsg); pasted {
		msg = tea.PasteMsg{Content: strings.ReplaceAll(paste.Content, "\r\n", "\n")}
	}
	e.Model, cmd = e.Update(msg)
	return cmd
}

func (e *editor) blank() bool { return strings.TrimSpace(e.Value()) == "" }

// take empties the editor, and gives what it held.
func (e *editor) take() string {
	defer e.Reset()
	return e.Value()
}

// restore gives back text that could not be sent.
func (e *editor) restore(text string) {
	if text != "" {
		e.SetValue(strings.TrimSuffix(text+"\n"+e.Value(), "\n"))
	}
}

func (e *editor) rows() []string { return strings.Split(e.View(), "\n") }
