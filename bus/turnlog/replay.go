package turnlog

import (
	"cmp"
	"encoding/json"

	"supercode/bus"
)

// A harness's keeper gives its events again to the next daemon, which derives the same outputs from them. Each record
// says how far in those events its agent's output had come, so that none is stored twice and a crash loses none.

// position is the cursor of a keeper's event, and which of that event's outputs it is.
type position struct {
	Cursor int64 `json:"cursor"`
	Part   int   `json:"part,omitempty"`
}

func (p position) after(other position) bool {
	return cmp.Or(cmp.Compare(p.Cursor, other.Cursor), cmp.Compare(p.Part, other.Part)) > 0
}

// next gives the position of the output that follows p, and comes of the event with that cursor.
func (p position) next(cursor int64) position {
	if cursor == p.Cursor {
		return position{cursor, p.Part + 1}
	}
	return position{Cursor: cursor}
}

// record is an output as it is stored.
type record struct {
	bus.Output
	Position position `json:"position,omitzero"`
}

func positionOf(data []byte) position {
	var r record
	_ = json.Unmarshal(data, &r) // with no position, nothing is taken for a repeat
	return r.Position
}

// Cursor is that of the latest event of which a mailbox has output. Its next keeper must number its events above that.
func (l *Log) Cursor(mailbox string) int64 {
	f, err := l.feed(mailbox)
	if err != nil {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reached.Cursor
}

// Replay says that a keeper's events are about to be given again, from that cursor on. If
// they make up all that a crash has lost, those outputs get the numbers that they had.
func (l *Log) Replay(mailbox string, after int64) {
	f, err := l.feed(mailbox)
	if err != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.latest == nil && f.followers == 0 && after <= f.reached.Cursor {
		f.counter.rewind(f.found)
	}
}
