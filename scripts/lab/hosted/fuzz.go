package hosted

import (
	"bytes"
	"os"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
)

// WantOrderly reads events to their end. Whatever the harness said, turns must alternate and no input be settled twice.
func WantOrderly(t *testing.T, events <-chan harness.Event) {
	t.Helper()
	inTurn, settled := false, map[string]bool{}
	for event := range events {
		switch event.Kind {
		case bus.TurnBegan, bus.TurnEnded:
			if inTurn == (event.Kind == bus.TurnBegan) {
				t.Errorf("%s came twice in a row", event.Kind)
			}
			inTurn = !inTurn
		case bus.InputTaken, harness.InputDropped, harness.InputBlocked:
			if event.Input != "" && settled[event.Input] {
				t.Errorf("input %s was settled twice", event.Input)
			}
			settled[event.Input] = true
		}
	}
}

// FuzzHistory checks that any transcript is read up to its last whole line, and that each event has the fields of its kind.
func FuzzHistory(f *testing.F, reader harness.TranscriptReader) {
	path := f.TempDir() + "/transcript"
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		offset, err := reader.History(path, 0, func(out harness.Event) {
			if fault := incomplete(out); fault != "" {
				t.Errorf("%s %s", out.Kind, fault)
			}
		})
		if want := bytes.LastIndexByte(data, '\n') + 1; err != nil || offset != int64(want) {
			t.Errorf("it read %d bytes, want %d: %v", offset, want, err)
		}
	})
}
