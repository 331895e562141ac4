package turns

import (
	"cmp"
	"strings"
	"time"

	"supercode/bus"
)

// maxWords bounds End.Words, unless they are the turn's final text.
const maxWords = 16 << 10

// End is how the work on an input ended.
type End struct {
	bus.Turn // its ID is empty if no turn took the input
	At       time.Time
	// Words are the assistant's last, even if the turn ended on a tool call.
	Words string
	// Through is a number that none of the work's output exceeds.
	Through uint64
}

// Tracker picks one input's work out of an agent's output: the turn that takes it and, if the model cuts that short, the turns that continue it.
type Tracker struct {
	// Input is the input's id. Turn is the runtime's id for the latest of its turns; set it to start in the middle of one.
	Input, Turn string
	// End is set once the work has ended.
	End *End

	earlier    []string // its turns before Turn
	paused     bool     // the next turn continues it
	compacting bool     // this turn continues it, but has taken and said nothing, as when it only compacts a full context
	words      string
	block      strings.Builder
}

// Takes reports whether out belongs to the work. It must be given the output in order.
func (t *Tracker) Takes(out bus.Output) bool {
	if out.Turn == "" || out.Kind == bus.InputRefused {
		return false
	}
	if out.Turn != t.Turn && (out.Input == t.Input && t.Input != "" || t.paused) {
		t.earlier = append(t.earlier, t.Turn)
		t.Turn, t.End, t.compacting = out.Turn, nil, t.paused
		t.paused = false
	}
	if out.Turn != t.Turn {
		return false
	}
	switch out.Kind {
	case bus.TextDelta:
		t.compacting = false
		if t.block.Len() < maxWords {
			t.block.WriteString(out.Text)
			t.words = t.block.String()
		}
	case bus.InputTaken, bus.ToolStarted:
		t.compacting = false
		t.block.Reset()
	case bus.TurnEnded:
		t.block.Reset()
		t.endTurn(out)
	default:
		t.block.Reset()
	}
	return true
}

func (t *Tracker) endTurn(out bus.Output) {
	if out.End.Pause != nil || t.compacting && out.End.Status == bus.TurnCompleted {
		t.paused = true
		return
	}
	end := End{Turn: *out.End, At: out.At, Words: cmp.Or(strings.TrimSpace(out.End.Text), strings.TrimSpace(t.words)), Through: out.Seq}
	end.ID, end.Status = t.Turn, cmp.Or(end.Status, bus.TurnFailed)
	t.End = &end
}
