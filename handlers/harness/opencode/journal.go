package opencode

import (
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/plugin"
)

// Survey implements harness.SessionFinder, for terminals that have the plug-in from Registration.
func (Harness) Survey(home string, _ func()) harness.Survey {
	return plugin.Survey{Harness: Name, Home: home}
}

// HomeOf implements harness.SessionFinder.
func (Harness) HomeOf(journal string) string { return harness.Above(journal, "supercode") }

// journalEntry is a line of the journal that the plug-in writes of a terminal's session.
type journalEntry struct {
	Kind        string
	At          int64 // in Unix milliseconds
	Input, Text string
	Continues   bool
	Tool        bus.Tool
	Work        *bus.Work
	Error       *failure
	RetryAt     float64
	Interrupted bool
}

// History implements harness.TranscriptReader, for a terminal's journal. A hosted session has none.
func (Harness) History(journal string, offset int64, each func(harness.Event)) (int64, error) {
	return harness.TranscriptLines(journal, offset, func(line []byte, cursor int64) {
		entry := harness.Parse[journalEntry](line)
		if event := entry.event(); event.Kind != "" {
			event.At, event.Cursor = time.UnixMilli(entry.At), cursor
			each(event)
		}
	})
}

func (j journalEntry) event() (e harness.Event) {
	hasWork := j.Work != nil && j.Work.ID != ""
	switch {
	case j.Kind == "begin":
		e.Kind = bus.TurnBegan
	case j.Kind == "input":
		e.Kind, e.Input, e.Text, e.Work, e.Continues = bus.InputTaken, j.Input, j.Text, j.Work, j.Continues
	case j.Kind == "dropped":
		e.Kind, e.Input = harness.InputDropped, j.Input
	case j.Kind == "heard":
		e.Kind = harness.ModelHeard
	case j.Kind == "text":
		e.Kind, e.Text = bus.TextDelta, j.Text
	case j.Kind == "call":
		e.Kind, e.Tool = bus.ToolStarted, &j.Tool
	case j.Kind == "result":
		e.Kind, e.Tool = bus.ToolEnded, &j.Tool
	case j.Kind == "retry" && j.Error != nil:
		e.Kind, e.Pause = harness.ModelPaused, j.Error.retry(j.RetryAt)
	case j.Kind == "work_began" && hasWork:
		e.Kind, e.Work = harness.WorkBegan, j.Work
	case j.Kind == "work_ended" && hasWork:
		e.Kind, e.Work = harness.WorkEnded, j.Work
	case j.Kind == "end":
		e.Kind, e.End = bus.TurnEnded, &bus.Turn{Status: bus.TurnCompleted, Text: j.Text}
		if j.Interrupted {
			e.End.Status = bus.TurnInterrupted
		} else if j.Error != nil {
			e.End.Status, e.End.Error, e.End.Pause = bus.TurnFailed, j.Error.text(), j.Error.pause(time.UnixMilli(j.At))
		}
	}
	return e
}
