package hosted

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/bus/client"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// serveInput stores a person's own words, and says what the first attempt did with them.
func (h *Host) serveInput(ctx context.Context, _ bus.Caller, q bus.Input) (bus.Accepted, error) {
	r, err := h.hosted(q.Name)
	if err == nil && (len(q.Images) == 0 || strings.TrimSpace(q.Text) != "") {
		err = bus.CheckBody(q.Text)
	}
	if err != nil {
		return bus.Accepted{}, err
	}
	q.ID = cmp.Or(q.ID, bus.NewInputID())
	if err := r.do(ctx, func() error { return r.storeInput(q) }); err != nil {
		return bus.Accepted{}, err
	}
	h.keepImages(r.id, q.ID, q.Images)
	var status delivery.Status
	waiting, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err = h.Cues.Until(waiting, r.id, func() (bool, error) {
		return projections.Look(h.Store, func(v *projections.View) bool {
			input, _ := v.Mail(q.ID)
			status = delivery.StatusOf(v, input, "")
			return status.Settled
		})
	})
	switch {
	case status.State == bus.MailFailed:
		return bus.Accepted{}, bus.Errorf(bus.Invalid, "%s", status.Reason)
	case err != nil && (ctx.Err() != nil || waiting.Err() == nil):
		return bus.Accepted{}, err
	}
	return bus.Accepted{ID: q.ID, Outcome: status.Outcome}, nil
}

// storeInput refuses at once what the harness could never take.
func (r *runtime) storeInput(q bus.Input) error {
	repeated, err := projections.Look(r.Store, func(v *projections.View) bool {
		_, found := v.Mail(q.ID)
		return found
	})
	if err == nil && !repeated {
		err = r.checkInput(q)
	}
	if err == nil {
		err = attachment.Sync(q.Images)
	}
	if err == nil {
		_, err = client.Call(r.life.recording, r.Client, bus.RecordInput, q)
	}
	return err
}

func (r *runtime) checkInput(q bus.Input) error {
	if q.Mode == bus.Queue && !r.inTurn() {
		return bus.Errorf(bus.Invalid, "no turn is running, so there is none to steer")
	}
	if err := r.start(); err != nil {
		return err
	}
	switch can := r.conn.Capabilities(); {
	case len(q.Images) > 0 && !can.Images:
		return bus.Errorf(bus.Unsupported, "this agent's harness takes no images")
	case q.Mode == bus.Queue && !can.Steer:
		return bus.Errorf(bus.Unsupported, "this agent's harness cannot be steered")
	}
	return nil
}

func (h *Host) serveInterrupt(ctx context.Context, _ bus.Caller, q bus.Interrupt) (bus.Interrupted, error) {
	r, err := h.hosted(q.Name)
	if err != nil {
		return bus.Interrupted{}, err
	}
	for q.Input != "" {
		withdrawn, err := client.Call(ctx, h.Client, bus.RecordWithdrawal, q)
		if err != nil || withdrawn.Interrupted {
			return withdrawn, err
		}
		// An attempt that is under way ends with the harness having the input, or with its being free to withdraw.
		stored := false
		err = h.Cues.Until(ctx, r.id, func() (bool, error) {
			return projections.Look(h.Store, func(v *projections.View) bool {
				b, _ := v.Mailbox(r.id)
				input, _ := v.Mail(q.Input)
				attempt, tried := b.Delivery.Carrying(q.Input)
				stored = input.State == bus.Stored && input.Kind == bus.PersonInput && input.ToMailbox == b.ID && !tried
				return attempt.State != bus.AttemptBegun
			})
		})
		if err != nil {
			return bus.Interrupted{}, err
		}
		if !stored {
			break
		}
	}
	interrupted, err := r.interrupt(ctx, q)
	return bus.Interrupted{Interrupted: interrupted}, err
}

// followInputs tells a person's frontend of each input that will never run.
func (h *Host) followInputs() error {
	_, err := h.Client.Conn().Subscribe(bus.EventPrefix+"input.>", func(msg *nats.Msg) {
		var event bus.Event
		if kind, _ := bus.ParseTopic(msg.Subject); kind != bus.InputEvent(bus.MailFailed) || json.Unmarshal(msg.Data, &event) != nil {
			return
		}
		input, _ := projections.Look(h.Store, func(v *projections.View) projections.Mail {
			input, _ := v.Mail(event.Receipt.ID)
			return input
		})
		// One that entered a turn shares that turn's end.
		if input.Kind == bus.PersonInput && event.Receipt.Session == "" {
			h.Turns.Append(event.Mailbox, bus.Output{Kind: bus.InputRefused, At: time.Now().UTC(), Input: input.ID, Text: event.Receipt.Reason})
		}
	})
	return err
}
