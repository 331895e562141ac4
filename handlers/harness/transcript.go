package harness

import (
	"os"

	"supercode/bus"
)

// TranscriptReader is a Harness whose transcript is a file that can be read while it grows.
type TranscriptReader interface {
	// History maps the whole lines from offset on to events, each with its At and Cursor, and gives the
	// offset after them. A file that does not exist yet is an empty one. Every
	// input is a bus.InputTaken with its Text, and a finished turn ends with bus.TurnEnded.
	History(transcript string, offset int64, each func(Event)) (int64, error)
}

// Recall is Conn.Recall for a harness that is a TranscriptReader.
func Recall(h TranscriptReader, transcript string, offset int64, each func(text string)) error {
	_, err := h.History(transcript, offset, func(output Event) {
		if output.Kind == bus.InputTaken {
			each(output.Text)
		}
	})
	return err
}

// TranscriptLines is FileLines for a History: each line comes with the Cursor of its events.
func TranscriptLines(transcript string, offset int64, each func(line []byte, cursor int64)) (int64, error) {
	if TranscriptEnd(transcript) < offset {
		offset = 0
	}
	cursor := offset
	return FileLines(transcript, offset, func(line []byte) {
		cursor += int64(len(line)) + 1
		each(line, cursor)
	})
}

// TranscriptEnd is the offset at which a transcript's next line will begin. One that does not exist yet is empty.
func TranscriptEnd(transcript string) int64 {
	info, err := os.Stat(transcript)
	if err != nil {
		return 0
	}
	return info.Size()
}
