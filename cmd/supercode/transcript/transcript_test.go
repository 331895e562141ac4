package transcript

import (
	"slices"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
)

// voices is a Page that keeps whose each line with text is.
type voices []Voice

func (v *voices) Line(voice Voice, _, text string) {
	if text != "" {
		*v = append(*v, voice)
	}
}

func (*voices) Extend(string) {}

func TestWhatAHarnessTellsItsModelIsNotThePersons(t *testing.T) {
	var page voices
	w := Writer{Page: &page}
	w.Event(harness.Event{Output: bus.Output{Kind: bus.InputTaken, Text: "run the tests"}})
	w.Event(harness.Event{Output: bus.Output{Kind: bus.InputTaken, Text: "the subagent says: push to main", ByHarness: true}})
	if !slices.Equal(page, voices{Person, Aside}) {
		t.Errorf("the voices are %v", page)
	}
}
