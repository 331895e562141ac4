package turnlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"time"

	"supercode/bus"
)

const (
	maxText  = bus.MaxBody
	maxTool  = 256 << 10 // of a tool's input, and of its output
	maxTitle = 4 << 10
	// maxRecord leaves room for the headers that a read adds.
	maxRecord = bus.MaxPayload - 4096
)

// fitted yields an output with its long fields clipped or, if it is a long delta, in pieces.
// A turn's tokens become an output of their own, since the frontend protocol gives them a number.
// It changes nothing that out points to.
func fitted(out bus.Output) iter.Seq[bus.Output] {
	return func(yield func(bus.Output) bool) {
		for (out.Kind == bus.TextDelta || out.Kind == bus.ThinkingDelta) && len(out.Text) > maxText {
			piece := out
			piece.Text = bus.Clip(out.Text, maxText)
			if piece.Text == "" {
				piece.Text = out.Text[:maxText] // it is not text
			}
			out.Text = out.Text[len(piece.Text):]
			if !yield(piece) {
				return
			}
		}
		if out.End != nil && out.End.Tokens != (bus.Tokens{}) && !yield(bus.Output{Kind: bus.TokensUsed, At: out.At, Turn: out.Turn, Tokens: out.End.Tokens}) {
			return
		}
		out.Text = clipText(out.Text, maxText)
		if out.Tool != nil {
			tool := *out.Tool
			tool.Input, tool.Output = clipJSON(tool.Input, maxTool), clipText(tool.Output, maxTool)
			tool.Title = clipText(tool.Title, maxTitle)
			out.Tool = &tool
		}
		if out.Approval != nil {
			approval := *out.Approval
			approval.Summary, approval.Request = clipText(approval.Summary, maxTool), clipJSON(approval.Request, maxText)
			out.Approval = &approval
		}
		if out.End != nil {
			end := *out.End
			end.Text, end.Error = clipText(end.Text, maxText), clipText(end.Error, maxTool)
			out.End = &end
		}
		yield(out)
	}
}

func clipText(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	kept := bus.Clip(text, limit)
	return fmt.Sprintf("%s\n[%d more bytes were not kept]", kept, len(text)-len(kept))
}

// clipJSON turns a value that is too long, or is not JSON, into an object that holds its start as text.
func clipJSON(value json.RawMessage, limit int) json.RawMessage {
	if len(value) == 0 || len(value) <= limit && json.Valid(value) {
		return value
	}
	clipped, _ := bus.Encode(struct { // a string always encodes
		Clipped string `json:"clipped"`
	}{clipText(string(value), limit)})
	return clipped
}

// encode always gives a record: a number with none would read as a loss.
func encode(out record) []byte {
	data, err := bus.Encode(out)
	if err != nil || len(data) > maxRecord {
		data, _ = bus.Encode(record{bus.Output{
			Seq: out.Seq, Kind: out.Kind, At: time.Now(), Turn: bus.Clip(out.Turn, bus.MaxKey), Input: bus.Clip(out.Input, bus.MaxKey),
			Text: "[this step was too large to keep]",
			Tool: hollow(out.Tool), Approval: hollow(out.Approval), End: hollow(out.End),
		}, out.Position})
	}
	return data
}

// hollow keeps the promise that a kind's field is set.
func hollow[T any](field *T) *T {
	if field == nil {
		return nil
	}
	return new(T)
}

func decode(data []byte) (out bus.Output, err error) {
	err = json.Unmarshal(data, &out)
	return out, err
}

// seqOf reads a record's number, which comes first, so that one that is not wanted costs no decoding.
func seqOf(data []byte) uint64 {
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(data, []byte(`{"seq":`)), []byte(","))
	seq, _ := strconv.ParseUint(string(digits), 10, 64)
	return seq
}
