// Package turns is what the HTTP servers share: giving a hosted agent a person's input, and following the turn that takes it.
//
// It keeps no state. The log has the input from the moment that it is accepted, and TURNS has the output,
// so whoever knows an input's id and a cursor can take it up again after a restart.
package turns

import (
	"context"
	"errors"
	"iter"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/bus/turnlog"
	"supercode/projections"
)

// Turns reaches the hosted agents of one daemon.
type Turns struct {
	Home   home.Dir
	Store  *projections.Store
	Client *client.Client
	Cues   *service.Cues
	Output *turnlog.Log
}

// Submit gives an agent an input, with the images of those data URLs. Once it has succeeded, the input survives a crash.
func (t Turns) Submit(ctx context.Context, in bus.Input, imageURLs []string) (accepted bus.Accepted, err error) {
	// The runtime checks this too, but a text can be too large to reach it.
	if len(in.Text) > bus.MaxBody {
		return accepted, bus.CheckBody(in.Text)
	}
	in.Images, err = attachment.Save(t.Home, imageURLs)
	if err != nil {
		return accepted, err
	}
	accepted, err = client.Call(ctx, t.Client, bus.SubmitInput, in)
	// An input whose caller went away may be stored all the same, and need its images.
	if err != nil && ctx.Err() == nil {
		if state, unknown := t.State(in.ID); unknown == nil && (state == "" || state == bus.MailFailed) {
			attachment.Discard(in.Images)
		}
	}
	return accepted, err
}

// State says how far an input has come. It is empty for one that the log does not have.
func (t Turns) State(input string) (bus.State, error) {
	return projections.Look(t.Store, func(v *projections.View) bus.State {
		m, _ := v.Mail(input)
		return m.State
	})
}

// Follow is turnlog's Follow, except that it goes on past output that was
// trimmed or lost. An output with no Kind marks the end of such a stretch.
func (t Turns) Follow(ctx context.Context, mailbox string, after uint64) iter.Seq2[bus.Output, error] {
	return func(yield func(bus.Output, error) bool) {
		for {
			for out, err := range t.Output.Follow(ctx, mailbox, after) {
				if errors.Is(err, turnlog.ErrCursor) {
					break
				}
				if !yield(out, err) || err != nil {
					return
				}
				after = out.Seq
			}
			last := t.Output.Last(mailbox)
			for out, err := range t.Output.Between(ctx, mailbox, after, last) {
				if !yield(out, err) || err != nil {
					return
				}
			}
			after = last
			if !yield(bus.Output{Seq: last}, nil) {
				return
			}
		}
	}
}
