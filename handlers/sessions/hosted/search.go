package hosted

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/bus/sys/home"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
	"supercode/projections"
)

// search reports what conn's stored conversation holds of all that is in doubt. result has what is known without reading it.
func (r *runtime) search(ctx context.Context, conn harness.Conn, result bus.Search) error {
	var sought delivery.Sought
	var wanted bool
	b, err := projections.Look(r.Store, func(v *projections.View) projections.Mailbox {
		b, _ := v.Mailbox(r.id)
		sought, wanted = delivery.Seek(v, b)
		return b
	})
	if err != nil || !wanted && b.Turn == nil && (!result.Fresh || !b.Spoken) {
		return err
	}
	if !result.Fresh {
		result.Found, err = recall(ctx, conn, sought, sought.Offset)
		// An offset can outlive the end of its transcript.
		if err == nil && sought.Offset > 0 && slices.ContainsFunc(sought.Sure, func(id string) bool { return !slices.Contains(result.Found, id) }) {
			result.Found, err = recall(ctx, conn, sought, 0)
		}
		fetched, unread := r.recallFetched(b, conn.Session().Transcript)
		if err = cmp.Or(err, unread); err != nil {
			return err
		}
		result.Found = append(result.Found, fetched...)
		result.Synced = home.Sync(conn.Session().Transcript) == nil
	}
	r.report(bus.Observation{Kind: bus.SawSearch, Search: &result})
	return nil
}

// recall gives the deliveries that the conversation holds, from that place in its transcript on.
func recall(ctx context.Context, conn harness.Conn, sought delivery.Sought, offset int64) (found []string, err error) {
	// A person may have typed the same words before, so only the last few inputs can be theirs.
	var last []string
	err = conn.Recall(ctx, offset, func(text string) {
		found = append(found, slices.DeleteFunc(envelope.IDs(text), func(id string) bool { return !sought.IDs[id] })...)
		last = append(last[max(0, len(last)+1-max(1, sought.Latest)):], text)
	})
	for id, typed := range sought.Typed {
		if slices.ContainsFunc(last, func(text string) bool { return strings.Contains(text, strings.TrimSpace(typed)) }) {
			found = append(found, id)
		}
	}
	return found, err
}

// recallFetched gives the mail that the session was fetching, and that a tool's result in its transcript shows whole.
func (r *runtime) recallFetched(b projections.Mailbox, transcript string) (found []string, err error) {
	h, _ := r.FindHarness(b.Harness())
	reader, readable := h.(harness.TranscriptReader)
	for _, a := range b.Delivery.Attempts {
		if a.Kind != bus.FetchAttempt || !readable || transcript == "" || err != nil {
			continue
		}
		_, err = reader.History(transcript, a.Cursor, func(event harness.Event) {
			if event.Kind != bus.ToolEnded {
				return
			}
			shown, _ := projections.Look(r.Store, func(v *projections.View) []string { // what cannot be read is offered again
				return slices.DeleteFunc(envelope.IDs(event.Tool.Output), func(id string) bool {
					mail, _ := v.Mail(id)
					return !slices.Contains(a.Deliveries, id) || !delivery.NewShown(event.Tool.Output).Has(v, mail)
				})
			})
			found = append(found, shown...)
		})
	}
	return found, err
}
