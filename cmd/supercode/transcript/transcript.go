// Package transcript writes an agent's conversation for a person to read. All
// that it writes is safe for a terminal, and every line of foreign text has a
// margin that says whose it is.
package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"supercode/bus"
	"supercode/bus/envelope"
	protocol "supercode/bus/wire/frontend"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness"
	"supercode/handlers/harness/remote"
)

// Voice is whose a line is.
type Voice int

// The voices.
const (
	Agent Voice = iota
	Person
	Mail
	Tool
	Aside
	Request
	Trouble
)

// Page takes the lines of a transcript.
type Page interface {
	// Line ends the last line and begins another.
	Line(voice Voice, margin, text string)
	// Extend adds to the last line.
	Extend(text string)
}

// shownOutput is how many lines of a tool's output are written.
const shownOutput = 3

// Writer turns messages and events into lines.
type Writer struct {
	Page Page

	started  bool
	speaking bool // the last line is the agent's, and may grow
	newlines int  // that the agent has said, but nothing after them
}

// Speaking reports whether the last line may still grow.
func (w *Writer) Speaking() bool { return w.speaking }

// History writes the finished messages of a snapshot.
func (w *Writer) History(snapshot protocol.Snapshot) {
	if snapshot.HistoryTruncated {
		w.Block(Aside, "· ", "earlier messages are not shown")
	}
	for _, m := range snapshot.History {
		switch m.Role {
		case protocol.UserRole:
			w.input(m.Content, m.Mail)
		case protocol.ToolRole:
			w.result(bus.Tool{Output: m.Content, Failed: m.IsError})
		default:
			w.say(m.Content)
			for _, call := range m.ToolCalls {
				w.call(bus.Tool{Name: call.Function.Name, Input: json.RawMessage(call.Function.Arguments)})
			}
			w.speaking = false
		}
	}
}

// Event writes what there is to say of one event.
func (w *Writer) Event(event harness.Event) {
	switch event.Kind {
	case bus.InputTaken:
		if event.ByHarness {
			w.Block(Aside, "· ", "from its harness: "+event.Text)
		} else {
			w.input(event.Text, event.Mail)
		}
	case bus.TextDelta:
		w.say(event.Text)
	case bus.ToolStarted:
		w.call(*event.Tool)
	case bus.ToolEnded:
		w.result(*event.Tool)
	case bus.RequestRaised:
		w.Block(Request, "? ", fmt.Sprintf("%s %s\n%s", event.Request.Kind, bus.ApprovalID(event.Request.ID), event.Request.Summary))
	case bus.TurnEnded:
		w.end(*event.End)
	case bus.Compacted:
		w.Block(Aside, "· ", "the conversation was compacted")
	case harness.InputDropped:
		w.Block(Trouble, "! ", "your input never ran: "+event.Text)
	case bus.RuntimeEnded:
		w.Block(Aside, "· ", "the harness has ended: "+event.Text)
	case remote.Gap:
		w.Block(Trouble, "! ", "some output is missing here; attach again to see all that was kept")
	default:
	}
}

// Block writes text after an empty line.
func (w *Writer) Block(voice Voice, margin, text string) {
	if w.started {
		w.Page.Line(Agent, "", "")
	}
	w.Lines(voice, margin, text)
}

// Lines writes text, each line behind the margin.
func (w *Writer) Lines(voice Voice, margin, text string) {
	w.started, w.speaking = true, false
	for line := range strings.SplitSeq(plain.Text(strings.TrimRight(text, "\r\n")), "\n") {
		w.Page.Line(voice, margin, line)
	}
}

func (w *Writer) say(delta string) {
	for i, piece := range strings.Split(plain.Text(delta), "\n") {
		if i > 0 {
			w.newlines++
		}
		if piece == "" {
			continue
		}
		if !w.speaking {
			w.Block(Agent, "  ", "")
			w.speaking, w.newlines = true, 0
		}
		for ; w.newlines > 0; w.newlines-- {
			w.Page.Line(Agent, "  ", "")
		}
		w.Page.Extend(piece)
	}
}

func (w *Writer) input(text string, ids []string) {
	opened := false
	for _, id := range ids {
		if mail, found := envelope.Open(text, id); found {
			w.Block(Mail, "┌ ", strings.TrimSuffix("mail from "+mail.From+": "+mail.Subject, ": "))
			w.Lines(Mail, "│ ", mail.Body)
			opened = true
		}
	}
	if !opened {
		w.Block(Person, "> ", text)
	}
}

func (w *Writer) call(tool bus.Tool) {
	_, object := tool.About()
	about := cmp.Or(object, string(tool.Input))
	w.Block(Tool, "• ", plain.Shorten(plain.Line(bus.Clip(tool.Name+" "+about, 2000)), 300))
}

func (w *Writer) result(tool bus.Tool) {
	voice, output := Aside, cmp.Or(strings.TrimSpace(tool.Output), "(no output)")
	if tool.Failed {
		voice, output = Trouble, "failed: "+output
	}
	lines := strings.SplitN(output, "\n", shownOutput+1)
	if len(lines) > shownOutput {
		lines[shownOutput] = fmt.Sprintf("… %d more", strings.Count(lines[shownOutput], "\n")+1)
	}
	for _, line := range lines {
		w.Lines(voice, "  ┆ ", plain.Shorten(line, 200))
	}
}

func (w *Writer) end(turn bus.Turn) {
	w.speaking = false
	switch turn.Status {
	case bus.TurnInterrupted:
		w.Block(Aside, "· ", "the turn was interrupted")
	case bus.TurnFailed:
		w.Block(Trouble, "! ", "the turn failed: "+turn.Error)
	case bus.TurnCompleted:
	}
}
