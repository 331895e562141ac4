package discovery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/handlers/harness"
)

const (
	// quietAfter is how long a session must have been idle, and its transcript still, before the transcript is taken to be complete.
	quietAfter = 2 * time.Second
	// wakeWithin is how long a session that has been sent mail takes to be seen as busy.
	wakeWithin = 3 * time.Second
	// reportBytes of tools' results go in one report.
	reportBytes = 1 << 20
)

// catchUp reports what the transcript has gained.
func (f *follower) catchUp() error {
	reader, readable := capable[harness.TranscriptReader](f.presence, f.session.Harness)
	if !readable || f.session.Transcript == "" {
		return nil
	}
	// A harness moves its transcript whole, as when it enters a worktree. Its home tells where to.
	if harness.TranscriptEnd(f.session.Transcript) == 0 && f.offset > 0 {
		f.presence.refresh(f.session)
		return nil
	}
	var seen []bus.Observation
	offset, err := reader.History(f.session.Transcript, f.offset, func(event harness.Event) {
		if f.session.CopiedUntil > 0 && event.At.UnixMilli() < f.session.CopiedUntil {
			return
		}
		if event.Kind == bus.TurnEnded {
			event.End.Text = cmp.Or(event.End.Text, f.observer.LatestText())
		}
		o, bears := f.observer.Observe(event)
		if !bears {
			return
		}
		// Only the last word of a line moves the cursor past it.
		if n := len(seen); n > 0 && seen[n-1].Cursor.Offset == event.Cursor {
			seen[n-1].Cursor = nil
		}
		o.Cursor = &bus.Place{SessionID: f.session.ID, Offset: event.Cursor}
		seen = append(seen, o)
	})
	if offset != f.offset {
		f.offset, f.grew = offset, time.Now()
		if f.silent {
			f.silent, seen = false, append(seen, bus.Observation{Kind: bus.SawActivity})
		}
	}
	if err = cmp.Or(f.reportAll(seen), err); err != nil {
		return fmt.Errorf("follow %s: %w", f.session.Transcript, err)
	}
	return nil
}

func (f *follower) reportAll(seen []bus.Observation) error {
	for len(seen) > 0 {
		size := 0
		n := slices.IndexFunc(seen, func(o bus.Observation) bool {
			size += len(o.Text) + 256
			return size > reportBytes || o.Kind == bus.SawTurnEnd
		}) + 1
		n = cmp.Or(n, len(seen))
		if err := f.report(seen[:n]...); err != nil {
			return err
		}
		seen = seen[n:]
	}
	return nil
}

// watchSilence reports a session that has been still for long enough to mean something, or gives when it will have been.
func (f *follower) watchSilence() (time.Duration, error) {
	b, _, err := f.mailbox()
	still := min(time.Since(b.Session.Since), time.Since(f.grew))
	switch {
	case err != nil || b.Session.ID != f.session.ID:
		return 0, err
	case b.Session.State == bus.SessionBusy && b.Turn != nil && !f.silent:
		if still < f.presence.StallAfter {
			return f.presence.StallAfter - still, nil
		}
		f.silent = true
		return 0, f.report(f.observer.Silence(f.grew))
	case b.Session.State != bus.SessionIdle || !delivery.Unsettled(b):
		return 0, nil
	case still < quietAfter:
		return quietAfter - still, nil
	case !f.presence.sender(f.session.Door).Responsive(f.presence.ctx, f.session):
		f.frozen = true
		return quietAfter, nil
	case f.frozen:
		// It has only just gone on, and needs a moment to take its mail.
		f.frozen, f.grew = false, time.Now()
		return quietAfter, nil
	}
	return quietAfter / 2, f.report(f.observer.Quiet(time.Now().Add(-wakeWithin)))
}
