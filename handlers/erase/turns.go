package erase

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/embedded"
)

// turnsEraser erases from TURNS, where a model's text lies in deltas that may part it anywhere.
// It reads the stream twice: gather joins and searches the deltas, and edit changes each record.
type turnsEraser struct {
	*eraser
	open   map[voice]*speech
	erased map[uint64]string // the new text of a delta, by its sequence in the stream
}

// voice is one agent's text, or its thinking.
type voice struct {
	mailbox string
	kind    bus.OutputKind
}

// speech is the deltas of one voice in one turn.
type speech struct {
	turn   string
	text   strings.Builder
	deltas []delta
	last   time.Time
}

type delta struct {
	seq uint64
	span
}

func newTurnsEraser(e *eraser) *turnsEraser {
	return &turnsEraser{eraser: e, open: map[voice]*speech{}, erased: map[uint64]string{}}
}

func mailboxOf(record embedded.Message) string {
	_, rest, _ := strings.Cut(record.Subject, ".")
	mailbox, _, _ := strings.Cut(rest, ".")
	return mailbox
}

// gather is an embedded.Edit that changes nothing.
func (t *turnsEraser) gather(record embedded.Message) ([]byte, error) {
	var out bus.Output
	if !bytes.Contains(record.Data, []byte("_delta")) || json.Unmarshal(record.Data, &out) != nil || out.Kind != bus.TextDelta && out.Kind != bus.ThinkingDelta {
		return record.Data, nil
	}
	v := voice{mailboxOf(record), out.Kind}
	if s := t.open[v]; s != nil && s.turn != out.Turn {
		t.search(v)
	}
	if t.open[v] == nil {
		t.open[v] = &speech{turn: out.Turn}
	}
	s := t.open[v]
	s.deltas, s.last = append(s.deltas, delta{record.Seq, span{s.text.Len(), s.text.Len() + len(out.Text)}}), out.At
	s.text.WriteString(out.Text)
	return record.Data, nil
}

// search ends a speech. The marker goes into the delta in which the erased text begins.
func (t *turnsEraser) search(v voice) {
	s := t.open[v]
	delete(t.open, v)
	text := s.text.String()
	spans := merge(text, t.finderFor(nil, v.mailbox, s.last)(text))
	for _, d := range s.deltas {
		var kept strings.Builder
		at := d.start
		for len(spans) > 0 && spans[0].start < d.end {
			erased := spans[0]
			if erased.start >= d.start {
				kept.WriteString(text[at:erased.start] + marker(erased))
			}
			at = min(erased.end, d.end)
			if erased.end > d.end {
				break
			}
			spans = spans[1:]
		}
		if at > d.start {
			t.erased[d.seq] = kept.String() + text[at:d.end]
		}
	}
}

// edit is an embedded.Edit, for after gather.
func (t *turnsEraser) edit(record embedded.Message) ([]byte, error) {
	for v := range t.open {
		t.search(v)
	}
	text, isErased := t.erased[record.Seq]
	if !isErased && !t.mayConcern(record.Data) {
		return record.Data, nil
	}
	var out bus.Output
	if err := json.Unmarshal(record.Data, &out); err != nil {
		return nil, fmt.Errorf("output %d cannot be read: %w", record.Seq, err)
	}
	find := t.finderFor(record.Data, mailboxOf(record), out.At)
	isDelta := out.Kind == bus.TextDelta || out.Kind == bus.ThinkingDelta
	edited, err := editJSON(record.Data, false, func(at field, s string) string {
		switch {
		case !isDelta || at != field{name: "text"}:
			return t.erase(at, s, find)
		case isErased:
			return text
		}
		return s
	})
	if !bytes.Equal(edited, record.Data) {
		t.found.outputs++
	}
	return edited, err
}
