package frontend

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"supercode/bus"
	"supercode/bus/turnlog"
)

// pastOf reads outputs, and counts those that it is asked for.
func pastOf(outputs []bus.Output, read *int) *past {
	return &past{
		before: outputs[len(outputs)-1].Seq + 1, belongs: func(bus.Output) bool { return true },
		read: func(before uint64, limit int) ([]bus.Output, bool, bool, error) {
			end, _ := slices.BinarySearchFunc(outputs, before, func(out bus.Output, seq uint64) int { return int(out.Seq) - int(seq) })
			start := max(end-limit, 0)
			*read += end - start
			return outputs[start:end], start > 0, start == 0 && outputs[0].Seq > 1, nil
		},
	}
}

func numbered(kinds []bus.OutputKind) []bus.Output {
	outputs := make([]bus.Output, len(kinds))
	for i, kind := range kinds {
		outputs[i] = bus.Output{Seq: uint64(i + 1), Kind: kind, Text: string(rune('a' + i%26)), Tool: &bus.Tool{}, End: &bus.Turn{}}
	}
	return outputs
}

func aTurn() []bus.OutputKind {
	return []bus.OutputKind{bus.TurnBegan, bus.InputTaken, bus.TurnEngaged, bus.TextDelta, bus.TextDelta, bus.ToolStarted, bus.ToolEnded, bus.ThinkingDelta, bus.TextDelta, bus.TurnEnded}
}

func TestAHistoryCostsWhatItReturns(t *testing.T) {
	var short, long int
	pastOf(numbered(slices.Repeat(aTurn(), 100)), &short).history(0, 100)
	messages, truncated := pastOf(numbered(slices.Repeat(aTurn(), 10_000)), &long).history(0, 100)
	if len(messages) != 100 || !truncated || long != short || long > 400 {
		t.Errorf("%d messages (truncated: %t) cost %d outputs of 100,000, and %d of 1,000", len(messages), truncated, long, short)
	}
}

func TestAShortHistoryIsTheEndOfALongOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		outputs := numbered(rapid.SliceOfN(rapid.SampledFrom(aTurn()), 1, 80).Draw(t, "kinds"))
		limit := rapid.IntRange(0, 30).Draw(t, "limit")
		all, _ := pastOf(outputs, new(0)).history(0, len(outputs))
		some, truncated := pastOf(outputs, new(0)).history(0, limit)
		if diff := cmp.Diff(all[max(len(all)-limit, 0):], some); diff != "" || truncated != (len(all) > limit) {
			t.Fatalf("truncated: %t\n%s", truncated, diff)
		}
	})
}

func TestAReplayNeverSpansAGap(t *testing.T) {
	outputs := slices.Delete(numbered(aTurn()[:9]), 3, 5) // 4 and 5 are lost
	if replayed := pastOf(outputs, new(0)).unfinished(9); replayed != 4 {
		t.Errorf("%d outputs are replayed", replayed)
	}
	if _, truncated := pastOf(outputs, new(0)).history(0, 100); !truncated {
		t.Error("the history passes for whole")
	}
	for after, want := range map[uint64]error{0: turnlog.ErrCursor, 4: turnlog.ErrCursor, 5: nil, 9: nil, 10: turnlog.ErrCursor} {
		if _, err := pastOf(outputs, new(0)).since(after, 9); !errors.Is(err, want) {
			t.Errorf("after %d: got %v, want %v", after, err, want)
		}
	}
	if _, err := pastOf(outputs[3:], new(0)).since(2, 9); !errors.Is(err, turnlog.ErrCursor) {
		t.Errorf("a cursor before the trimmed end gave %v", err)
	}
}
