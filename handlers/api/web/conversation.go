package web

import (
	"context"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/api/turns"
)

const (
	// pageSteps fill a tall screen. Text comes in many small deltas, so they may take from firstRead up to pageOutputs.
	pageSteps   = 60
	firstRead   = 100
	pageOutputs = 5000
	// liveOutputs bounds one answer to a page that follows an agent.
	liveOutputs = 500
)

// conversations gives agents' output, as the frontend protocol does for `attach`.
type conversations struct{ turns turns.Turns }

// position is a place in a mailbox's output.
type position struct {
	Mailbox string `json:"mailbox"`
	Seq     uint64 `json:"seq"`
}

// step is an output, or a run of deltas as one. A step with no Kind follows output that is missing.
type step struct {
	bus.Output
	// Opened is the mail in an input, out of its envelopes.
	Opened []openedMail `json:"opened,omitempty"`
}

type openedMail struct {
	ID      string `json:"id"`
	From    string `json:"from"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// stretch is some steps, oldest first.
type stretch struct {
	Steps []step `json:"steps"`
	// Last is the position from which to ask for what comes after.
	Last uint64 `json:"last"`
	// Older says that there is more before it, and Trimmed that there once was.
	Older   bool `json:"older,omitempty"`
	Trimmed bool `json:"trimmed,omitempty"`
}

// before gives the steps that lead up to a position, or with none the latest.
func (c conversations) before(ctx context.Context, at position) (stretch, error) {
	found := stretch{Last: c.turns.Output.Last(at.Mailbox), Older: true}
	if at.Seq == 0 {
		at.Seq = found.Last + 1
	}
	var outputs []bus.Output
	for found.Older && len(found.Steps) < pageSteps && len(outputs) < pageOutputs {
		earlier, older, trimmed, err := c.turns.Output.Before(ctx, at.Mailbox, at.Seq, max(firstRead, len(outputs)))
		if err != nil {
			return stretch{}, err
		}
		outputs = slices.Concat(earlier, outputs)
		found.Steps, found.Older, found.Trimmed = stepsOf(outputs), older, trimmed
		if older {
			at.Seq = outputs[0].Seq
		}
	}
	return found, nil
}

// after waits for output past a position.
func (c conversations) after(ctx context.Context, at position) (stretch, error) {
	var outputs []bus.Output
	for out, err := range c.turns.Follow(ctx, at.Mailbox, at.Seq) {
		if err != nil {
			return stretch{}, err
		}
		outputs, at.Seq = append(outputs, out), out.Seq
		if len(outputs) == liveOutputs || out.Seq >= c.turns.Output.Last(at.Mailbox) {
			break
		}
	}
	return stretch{Steps: stepsOf(outputs), Last: at.Seq}, nil
}

func stepsOf(outputs []bus.Output) []step {
	steps := []step{}
	for _, out := range outputs {
		isDelta := out.Kind == bus.TextDelta || out.Kind == bus.ThinkingDelta
		if n := len(steps); isDelta && n > 0 && steps[n-1].Kind == out.Kind {
			steps[n-1].Text += out.Text
			continue
		}
		steps = append(steps, step{Output: out, Opened: mailIn(out)})
	}
	return steps
}

// mailIn opens an input's envelopes. Those of supercode's own prompts are not listed in its Mail.
func mailIn(out bus.Output) (opened []openedMail) {
	if out.Kind != bus.InputTaken || out.ByHarness || len(out.Mail) == 0 && !strings.HasPrefix(out.Text, "<mail ") {
		return nil
	}
	for _, id := range envelope.IDs(out.Text) {
		mail, _ := envelope.Open(out.Text, id) // IDs has found it
		opened = append(opened, openedMail{id, mail.From, mail.Subject, mail.Body})
	}
	return opened
}
