package discovery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
	"supercode/projections"
)

// turn is what has been read of the running turn.
type turn struct {
	id string // made when it takes mail
	// asked is the turn ids of the asks that it took. One from before a restart has an id of its own.
	asked []string
	// text is the model's latest, and speaking is true if nothing has followed it.
	text     string
	speaking bool
}

// unmarkedEnd describes a turn that is over although its transcript does not say so.
func (t turn) unmarkedEnd() bus.Turn {
	if t.speaking {
		return bus.Turn{Status: bus.TurnCompleted, Text: t.text}
	}
	return bus.Turn{Status: bus.TurnInterrupted, Error: "the turn that took it ended with no reply and no text"}
}

// catchUp logs what the transcript has gained, and gives what is owed after that.
func (f *follower) catchUp(o owing) (owing, error) {
	reader, ok := capable[harness.TranscriptReader](f.Presence, f.session.Harness)
	if !ok || f.session.Transcript == "" {
		return o, nil
	}
	before := f.turn
	var failed error
	offset, err := reader.History(f.session.Transcript, f.offset, func(out harness.Event) {
		if failed == nil {
			failed = f.observe(out.Output)
		}
	})
	if err = cmp.Or(failed, err); err != nil {
		f.turn = before // the next look reads the same lines, and the writer drops what it has heard already
		return o, fmt.Errorf("follow %s: %w", f.session.Transcript, err)
	}
	if offset == f.offset {
		return o, nil
	}
	f.offset, f.stirred = offset, time.Now()
	return f.owed()
}

func (f *follower) observe(out bus.Output) error {
	switch out.Kind {
	case bus.TurnBegan:
		return f.endTurn(f.turn.unmarkedEnd())
	case bus.TurnEnded:
		end := *out.End
		if end.Status != bus.TurnCompleted {
			f.interrupted = time.Now()
		}
		end.Text = cmp.Or(end.Text, f.turn.text)
		return f.endTurn(end)
	case bus.TextDelta:
		f.turn.text, f.turn.speaking = out.Text, true
	case bus.ToolStarted:
		f.turn.speaking = false
	case bus.InputTaken:
		f.turn.speaking = false
		return f.taken(envelope.IDs(out.Text))
	}
	return nil
}

// taken logs that the running turn has these messages.
func (f *follower) taken(ids []string) error {
	receipts, err := projections.Query(f.Store, func(v *projections.View) (receipts []bus.Receipt, _ error) {
		for _, id := range ids {
			m, found := v.Mail(id)
			door := f.session.Door
			if !isOutside(door) {
				door = m.Last().Door
			}
			// A runtime answers for the mail that it is given.
			if !found || m.ToMailbox != f.id || !isOutside(door) {
				continue
			}
			if m.State.Unread() || m.State == bus.Held {
				f.turn.id = cmp.Or(f.turn.id, "t-"+id[len("m-"):])
				m.Turn = f.turn.id
				receipts = append(receipts, bus.Receipt{ID: id, State: bus.Delivered, Door: door, Turn: m.Turn})
			}
			if m.Ask && m.AnswerID == "" && m.Turn != "" && !slices.Contains(f.turn.asked, m.Turn) {
				// What the model said before it had the question is no answer to it.
				f.turn.asked, f.turn.text = append(f.turn.asked, m.Turn), ""
			}
		}
		return receipts, nil
	})
	if err != nil || len(receipts) == 0 {
		return err
	}
	return record(f.Presence, bus.RecordReceipts, receipts)
}

// endTurn logs the running turn's end for each ask that waits for it.
func (f *follower) endTurn(end bus.Turn) error {
	for _, id := range f.turn.asked {
		end.ID = id
		if err := record(f.Presence, bus.RecordTurn, bus.TurnReport{Mailbox: f.id, Turn: end}); err != nil {
			return err
		}
	}
	f.turn = turn{}
	return nil
}

// endAsks ends the running turn, and fails any other ask: its turn is not in what is left of the transcript.
func (f *follower) endAsks(o owing, end bus.Turn) error {
	running := f.turn.asked
	if err := f.endTurn(end); err != nil {
		return err
	}
	for _, m := range o.asks {
		if !slices.Contains(running, m.Turn) {
			f.turn.asked = append(f.turn.asked, m.Turn)
		}
	}
	return f.endTurn(bus.Turn{Status: bus.TurnInterrupted, Error: "the session has left the turn that took it"})
}
