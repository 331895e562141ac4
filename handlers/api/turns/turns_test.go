package turns

import (
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/projections"
)

// turn gives the outputs of a turn that takes input, unless that is empty, and says text.
func turn(id, input, text string, end *bus.Turn) []bus.Output {
	outputs := []bus.Output{{Kind: bus.TurnBegan, Turn: id}}
	if input != "" {
		outputs = append(outputs, bus.Output{Kind: bus.InputTaken, Turn: id, Input: input})
	}
	if text != "" {
		outputs = append(outputs, bus.Output{Kind: bus.TextDelta, Turn: id, Text: text})
	}
	if end != nil {
		outputs = append(outputs, bus.Output{Kind: bus.TurnEnded, Turn: id, End: end})
	}
	return outputs
}

var (
	completed = &bus.Turn{Status: bus.TurnCompleted}
	failed    = &bus.Turn{Status: bus.TurnFailed, Error: "refused"}
	paused    = &bus.Turn{Status: bus.TurnFailed, Pause: &bus.Pause{Kind: bus.UsageLimit}}
)

func track(turns ...[]bus.Output) (_ *Tracker, said string) {
	tracker := &Tracker{Input: "ours"}
	var texts []string
	for _, out := range slices.Concat(turns...) {
		if tracker.Takes(out) && out.Kind == bus.TextDelta {
			texts = append(texts, out.Text)
		}
	}
	return tracker, strings.Join(texts, " ")
}

func TestATrackerTakesAllOfItsInputsWorkAndNoOther(t *testing.T) {
	before, after := turn("0", "theirs", "before", paused), turn("9", "later", "after", completed)
	for name, c := range map[string]struct {
		turns       [][]bus.Output
		said, ended string
	}{
		"one turn":             {[][]bus.Output{turn("1", "ours", "a", completed)}, "a", "1"},
		"resumed":              {[][]bus.Output{turn("1", "ours", "a", nil), turn("1", "prompt", "b", completed)}, "a b", "1"},
		"paused twice":         {[][]bus.Output{turn("1", "ours", "a", paused), turn("2", "prompt", "", paused), turn("3", "prompt", "b", completed)}, "a b", "3"},
		"compacted in a pause": {[][]bus.Output{turn("1", "ours", "a", paused), turn("2", "", "", completed), turn("3", "prompt", "b", completed)}, "a b", "3"},
		"given again":          {[][]bus.Output{turn("1", "ours", "", failed), turn("2", "ours", "b", completed)}, "b", "2"},
	} {
		tracker, said := track(before, slices.Concat(c.turns...), after)
		if said != c.said || tracker.End == nil || tracker.End.ID != c.ended || tracker.End.Status != bus.TurnCompleted {
			t.Errorf("%s: it said %q, and ended as %+v", name, said, tracker.End)
		}
	}
}

func TestTheLogEndsAWaitWhereTheOutputCannot(t *testing.T) {
	input := func(state bus.State, reason string) projections.Mail {
		return projections.Mail{Message: bus.Message{State: state}, Turn: "1", Receipts: []bus.Receipt{{State: state, Reason: reason}}}
	}
	idle, running := projections.Mailbox{}, projections.Mailbox{Turn: &bus.Turn{ID: "1"}}
	var waiting projections.Mailbox
	waiting.Delivery.Pause.Unfinished = true
	for name, c := range map[string]struct {
		logged progress
		output []bus.Output
		why    string // empty if the wait goes on
	}{
		"it waits":                      {progress{input(bus.Stored, ""), idle}, nil, ""},
		"it will be given again":        {progress{input(bus.Stored, ""), idle}, turn("1", "ours", "", failed), ""},
		"its turn runs":                 {progress{input(bus.Delivered, ""), running}, nil, ""},
		"its agent is paused":           {progress{input(bus.Delivered, ""), waiting}, turn("1", "ours", "a", paused), ""},
		"its turn failed":               {progress{input(bus.Delivered, ""), idle}, turn("1", "ours", "a", failed), "refused"},
		"it failed, with no output":     {progress{input(bus.MailFailed, "no start"), idle}, nil, "no start"},
		"a crash took its turn's end":   {progress{input(bus.Delivered, ""), idle}, turn("1", "ours", "a", nil), "crash"},
		"a crash came before it was in": {progress{agent: running}, nil, "restarted"},
	} {
		tracker, _ := track(c.output)
		if end, over := c.logged.end(tracker); over != (c.why != "") || !strings.Contains(end.Error, c.why) {
			t.Errorf("%s: over is %t, with %+v", name, over, end)
		}
	}
}
