package hosted

import (
	"context"
	"errors"
	"fmt"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
)

// importHistory adds to TURNS what was said in a terminal UI. Nothing else adds
// to an agent's output during a lease, so what is there from an import that a
// crash cut short is a prefix of this one.
func (r *runtime) importHistory(l *lease, harnessName string) error {
	h, err := r.FindHarness(harnessName)
	reader, ok := h.(harness.TranscriptReader)
	if !ok {
		return err
	}
	history := importer{prefix: fmt.Sprintf("%x", l.Since.UnixMicro())}
	for i, p := range l.Places {
		_, failed := reader.History(p.Transcript, p.Offset, func(out harness.Event) {
			// A session that was resumed in the terminal has a past of its own.
			if i == 0 || !out.At.Before(l.Since) {
				history.add(out.TurnOutput())
			}
		})
		history.end(bus.Turn{Status: bus.TurnInterrupted})
		err = errors.Join(err, failed)
	}
	if len(history.outputs) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(r.life.recording, callLimit)
	defer cancel()
	kept, _, _, failed := r.Turns.Before(ctx, r.id, 0, len(history.outputs))
	done := 0
	for _, out := range kept {
		if out.Seq > l.Seq {
			done++
		}
	}
	for _, out := range history.outputs[done:] {
		r.Turns.Append(r.id, out)
	}
	// Reading waits until they are stored, and only then may the lease go.
	_, _, _, unstored := r.Turns.Before(ctx, r.id, 0, 1)
	return errors.Join(err, failed, unstored)
}

// importer gives a transcript's output the ids and the frame that a runtime's has.
type importer struct {
	prefix  string
	outputs []bus.Output
	turn    bus.Turn // with no ID between turns
	thought thought
	at      time.Time
}

func (im *importer) id(kind string) string {
	return fmt.Sprintf("%s-%s%08x", kind, im.prefix, len(im.outputs))
}

func (im *importer) put(out bus.Output) {
	out.At, out.Turn = im.at.UTC(), im.turn.ID
	im.thought.follow(&out, func() string { return im.id("th") })
	im.outputs = append(im.outputs, out)
}

func (im *importer) add(out bus.Output) {
	if !out.At.IsZero() {
		im.at = out.At
	}
	switch out.Kind {
	case harness.ModelHeard, harness.ModelPaused, harness.WorkBegan, harness.WorkEnded, harness.InputBlocked:
	case bus.TurnBegan:
		im.end(bus.Turn{Status: bus.TurnInterrupted})
	case bus.TurnEnded:
		im.end(*out.End)
	case bus.InputTaken:
		out.Input, out.Mail, out.Joins = im.id("i"), envelope.IDs(out.Text), im.turn.ID != ""
		if !out.Joins {
			im.turn = bus.Turn{ID: im.id("t"), ByPerson: len(out.Mail) == 0}
			im.put(bus.Output{Kind: bus.TurnBegan, Input: out.Input})
		}
		im.put(out)
		im.put(bus.Output{Kind: bus.TurnEngaged, Input: out.Input, Joins: out.Joins})
	default:
		if im.turn.ID == "" && out.Kind != bus.Compacted {
			im.turn = bus.Turn{ID: im.id("t")}
			im.put(bus.Output{Kind: bus.TurnBegan})
			im.put(bus.Output{Kind: bus.TurnEngaged})
		}
		im.put(out)
	}
}

func (im *importer) end(end bus.Turn) {
	if im.turn.ID != "" {
		end.ID, end.ByPerson, end.Text = im.turn.ID, im.turn.ByPerson, bus.Clip(end.Text, bus.MaxBody)
		im.put(bus.Output{Kind: bus.TurnEnded, End: &end})
		im.turn = bus.Turn{}
	}
}
