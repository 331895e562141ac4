package harness

import (
	"os"

	"supercode/bus"
)

// Historian is a Harness whose transcript is a file that can be read while it grows.
type Historian interface {
	// History maps the whole lines from offset on to turn output, and gives the
	// offset after them. A file that does not exist yet is an empty one. Every
	// input is a bus.InputTaken with its Text, and a finished turn ends with bus.TurnEnded.
	History(transcript string, offset int64, each func(bus.Output)) (int64, error)
}

// Recall is Conn.Recall for a harness that is a Historian.
func Recall(h Historian, transcript string, offset int64, each func(text string)) error {
	_, err := h.History(transcript, offset, func(output bus.Output) {
		if output.Kind == bus.InputTaken {
			each(output.Text)
		}
	})
	return err
}

// TranscriptEnd is the offset at which a transcript's next line will begin. One that does not exist yet is empty.
func TranscriptEnd(transcript string) int64 {
	info, err := os.Stat(transcript)
	if err != nil {
		return 0
	}
	return info.Size()
}
