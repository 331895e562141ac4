package queries

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/authority"
	"supercode/projections"
)

// watchLimit ends the wait of a caller that may have gone.
const watchLimit = 5 * time.Minute

// EventLog is stream EVENTS.
type EventLog interface {
	// Read gives the first of the events above after and up to through, or none if there are none.
	Read(ctx context.Context, after, through uint64) ([]bus.StreamRecord, error)
}

// Watcher serves `message watch`.
type Watcher struct {
	Store *projections.Store
	Cues  *service.Cues
	Log   EventLog
}

// Serve adds its route.
func (w Watcher) Serve(mux *service.Mux) { service.Handle(mux, bus.WatchMail, w.watch) }

func (w Watcher) watch(ctx context.Context, caller bus.Caller, q bus.MailWatch) (bus.MailEvents, error) {
	limited, cancel := context.WithTimeout(ctx, watchLimit)
	defer cancel()
	run := bus.MailEvents{Next: q.After}
	err := w.Cues.Until(limited, service.AnyMailbox, func() (_ bool, err error) {
		q.After = run.Next
		run, err = projections.Query(w.Store, func(v *projections.View) (bus.MailEvents, error) { return w.next(ctx, v, caller, q) })
		return len(run.Events) > 0, err
	})
	if errors.Is(err, context.DeadlineExceeded) && limited.Err() != nil {
		err = nil
	}
	return run, err
}

// next reads no further than the view, which therefore knows the mail of every event.
func (w Watcher) next(ctx context.Context, v *projections.View, caller bus.Caller, q bus.MailWatch) (bus.MailEvents, error) {
	end := v.Position()
	run := bus.MailEvents{Events: []bus.Sequenced{}, Next: min(q.After, end)} // a restored log is shorter
	for run.Next < end && len(run.Events) == 0 {
		records, err := w.Log.Read(ctx, run.Next, end)
		if err != nil {
			return run, err
		}
		if len(records) == 0 {
			run.Next = end
		}
		size := 0
		for _, record := range records {
			if size += len(record.Data); size > bus.PageBytes && len(run.Events) > 0 {
				break
			}
			event := bus.Sequenced{Sequence: record.Seq}
			if err := json.Unmarshal(record.Data, &event.Event); err != nil {
				return run, err
			}
			if event.Type.Family() == "mail" && (q.Mailbox == "" || event.Mailbox == q.Mailbox) && censor(v, caller, &event.Event) {
				run.Events = append(run.Events, event)
			}
			run.Next = record.Seq
		}
	}
	return run, nil
}

// censor takes out of a mail event what the caller may not see, and reports whether it may see the rest.
func censor(v *projections.View, caller bus.Caller, event *bus.Event) bool {
	var id string
	switch {
	case event.Message != nil:
		id = event.Message.ID
	case event.Receipt != nil:
		id = event.Receipt.ID
	case event.Note != nil:
		id = event.Note.Ask
	}
	who := authority.Of(v, caller)
	var target authority.Target
	target.Mail, _ = v.Mail(id)
	target.Mailbox, _ = v.Mailbox(event.Mailbox)
	if authority.May(v, who, authority.ReadMail, target) != nil {
		return false
	}
	if authority.May(v, who, authority.Observe, target) != nil {
		event.Delivery = nil // it is about the recipient's other mail too
	}
	// Its own mail is held, or may yet be.
	if own, inSession := v.SessionOf(caller); inSession && event.Message != nil && own.ID == target.Mailbox.ID {
		event.Message.Conceal("(your own mail, which reaches you as mail)")
	}
	return true
}
