package provider

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/turnlog"
)

// tracker picks one turn out of an agent's output.
type tracker struct {
	input string
	turn  string // the runtime's id, once the turn has begun

	end     *bus.Ending
	endedAt time.Time
	// words are the assistant's last, even if the turn ended on a tool call.
	words string
	block strings.Builder
}

// takes reports whether out belongs to the turn.
func (t *tracker) takes(out bus.Output) bool {
	switch {
	case out.Kind == bus.InputRefused && out.Input == t.input:
		t.end = &bus.Ending{Status: bus.TurnFailed, Error: out.Text, Through: out.Seq}
		return false
	case t.turn == "" && out.Input == t.input:
		t.turn = out.Turn
	}
	if t.turn == "" || out.Turn != t.turn {
		return false
	}
	switch out.Kind {
	case bus.TextDelta:
		if t.block.Len() < maxSummarized {
			t.block.WriteString(out.Text)
			t.words = t.block.String()
		}
	case bus.TurnEnded:
		t.end, t.endedAt = &bus.Ending{Status: cmp.Or(out.End.Status, bus.TurnFailed), Error: out.End.Error, Through: out.Seq}, out.At
		t.words = cmp.Or(strings.TrimSpace(out.End.Text), strings.TrimSpace(t.words))
	default:
		t.block.Reset()
	}
	return true
}

// follow is turnlog's Follow, except that it goes on past output that was
// trimmed or lost. An output with no Kind marks the end of such a stretch.
func follow(ctx context.Context, turns *turnlog.Log, mailbox string, after uint64) iter.Seq2[bus.Output, error] {
	return func(yield func(bus.Output, error) bool) {
		for {
			for out, err := range turns.Follow(ctx, mailbox, after) {
				if errors.Is(err, turnlog.ErrCursor) {
					break
				}
				if after = out.Seq; !yield(out, err) || err != nil {
					return
				}
			}
			last := turns.Last(mailbox)
			for out, err := range turns.Between(ctx, mailbox, after, last) {
				if !yield(out, err) || err != nil {
					return
				}
			}
			if after = last; !yield(bus.Output{Seq: last}, nil) {
				return
			}
		}
	}
}
