package pi

import (
	"supercode/bus"
	"supercode/handlers/harness"
)

// History implements harness.TranscriptReader.
func (Harness) History(transcript string, offset int64, each func(harness.Event)) (int64, error) {
	var turn bus.Turn
	return harness.TranscriptLines(transcript, offset, func(line []byte, cursor int64) {
		e := harness.Parse[entry](line)
		for _, event := range e.events(&turn) {
			event.At, event.Cursor = e.Timestamp, cursor
			each(event)
		}
	})
}

// events gives what an entry stands for, and adds it to the turn.
func (e entry) events(turn *bus.Turn) []harness.Event {
	var events []harness.Event
	add := func(out bus.Output) { events = append(events, harness.Event{Output: out}) }
	end := func() {
		add(bus.Output{Kind: bus.TurnEnded, End: new(*turn)})
		*turn = bus.Turn{}
	}
	switch m := e.Message; {
	case e.Type == "compaction":
		add(bus.Output{Kind: bus.Compacted, Text: e.Summary})
	case e.Type == "custom" && e.CustomType == beginEntry:
		add(bus.Output{Kind: bus.TurnBegan})
	case e.Type == "custom" && e.CustomType == endEntry:
		e.Data.conclude(turn)
		end()
	case e.Type == "custom" && e.CustomType == droppedEntry:
		add(bus.Output{Kind: harness.InputDropped, Input: e.Data.ID})
	case e.Type == "custom_message":
		add(bus.Output{Kind: bus.InputTaken, Text: e.Content.text()})
	case m.Role == "user":
		add(bus.Output{Kind: bus.InputTaken, Text: m.Content.text()})
	case m.Role == "toolResult":
		add(bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{ID: m.ToolCallID, Name: m.ToolName, Output: m.Content.text(), Failed: m.IsError}})
	case m.Role == "assistant":
		if m.answered() {
			add(bus.Output{Kind: harness.ModelHeard})
		}
		for _, out := range m.Content.outputs() {
			add(out)
		}
		m.addTo(turn)
		switch {
		case turn.Pause != nil:
			waiting := *turn.Pause
			waiting.SelfResumes = true // or an endEntry follows at once
			events = append(events, harness.Event{Output: bus.Output{Kind: harness.ModelPaused}, Pause: &waiting})
		case m.StopReason != "toolUse" && m.StopReason != "error":
			end()
		}
	}
	return events
}

// outputs gives the parts of an assistant's message.
func (c content) outputs() []bus.Output {
	var outputs []bus.Output
	for _, part := range c {
		switch part.Type {
		case "text":
			outputs = append(outputs, bus.Output{Kind: bus.TextDelta, Text: part.Text})
		case "thinking":
			outputs = append(outputs, bus.Output{Kind: bus.ThinkingDelta, Text: part.Thinking})
		case "toolCall":
			outputs = append(outputs, bus.Output{Kind: bus.ToolStarted, Tool: &bus.Tool{ID: part.ID, Name: part.Name, Input: part.Arguments}})
		}
	}
	return outputs
}
