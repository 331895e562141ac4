package pi

import (
	"supercode/bus"
	"supercode/handlers/harness"
)

// History implements harness.TranscriptReader.
func (Harness) History(transcript string, offset int64, give func(harness.Event)) (int64, error) {
	var turn bus.Turn
	return harness.TranscriptLines(transcript, offset, func(line []byte, cursor int64) {
		each := func(out bus.Output) { give(harness.Event{Output: out, Cursor: cursor}) }
		entry := harness.Parse[event](line)
		m := harness.Parse[message](entry.Message)
		switch {
		case entry.Type == "compaction":
			each(bus.Output{Kind: bus.Compacted, Text: entry.Summary})
		case m.Role == "user":
			each(bus.Output{Kind: bus.InputTaken, Text: m.Content.text()})
		case m.Role == "toolResult":
			each(bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{ID: m.ToolCallID, Name: m.ToolName, Output: m.Content.text(), Failed: m.IsError}})
		case m.Role == "assistant":
			for _, part := range m.Content {
				switch part.Type {
				case "text":
					each(bus.Output{Kind: bus.TextDelta, Text: part.Text})
				case "thinking":
					each(bus.Output{Kind: bus.ThinkingDelta, Text: part.Thinking})
				case "toolCall":
					each(bus.Output{Kind: bus.ToolStarted, Tool: &bus.Tool{ID: part.ID, Name: part.Name, Input: part.Arguments}})
				}
			}
			if m.addTo(&turn); m.StopReason != "toolUse" {
				each(bus.Output{Kind: bus.TurnEnded, End: new(turn)})
				turn = bus.Turn{}
			}
		}
	})
}
