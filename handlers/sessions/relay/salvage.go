package relay

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/harness/claude"
	"supercode/projections"
)

// A session is told that its reply has been sent before the relay's hook has filed it. If the
// relay ends in between, the only copy is in that session's transcript. This file finds it.

const (
	// transcriptLag is how long Claude Code may take to write its transcript, once a turn has ended.
	transcriptLag = 2 * time.Second
	// bystanderTail is how much is read of a session that the relay never wrote to. It has room for the longest reply.
	bystanderTail = 4 << 20
)

// endedRelay is a relay that has ended, until the transcripts can show no more replies to it.
type endedRelay struct {
	id      string
	ended   time.Time
	cursors []*transcriptCursor
	numbers numbering
}

// endedRelayOf gives the endedRelay of a relay that has just been found to have ended.
// If that was sudden, any live session may have been writing to it, since one can be told its address.
func (d *Door) endedRelayOf(id string, sudden bool) *endedRelay {
	w := &endedRelay{id: id, ended: time.Now(), cursors: readCursors(d.Base.Home.Path(cursorsDir, id)), numbers: numbering{}}
	if !sudden || len(w.cursors) == 0 {
		return w
	}
	boxes, _ := projections.Look(d.Store, (*projections.View).Mailboxes) // if the store fails, the daemon is ending
	for _, b := range boxes {
		if b.Session.Harness == claude.Name && b.Session.State.Live() && b.Remote == nil &&
			!slices.ContainsFunc(w.cursors, func(t *transcriptCursor) bool { return t.Session == b.Session.ID }) {
			w.cursors = append(w.cursors, w.cursors[0].into(b.ID, b.Session, bystanderTail))
		}
	}
	return w
}

// inherit takes on the relays of earlier daemons. Where an ask is open it salvages
// at once, before any turn's end is read, so that the ask gets its reply.
func (d *Door) inherit(ctx context.Context) {
	dirs, _ := os.ReadDir(d.Base.Home.Path(cursorsDir)) // there is none before the first send
	for _, dir := range dirs {
		w := d.endedRelayOf(dir.Name(), true)
		d.ended = append(d.ended, w)
		for _, t := range w.cursors {
			if asks, _ := projections.Look(d.Store, func(v *projections.View) int { return v.Count(projections.Asked(t.author(v).ID)) }); asks > 0 {
				_, _ = d.refile(w, t) // Door.keep reports a failure
			}
		}
	}
	d.backlog.flush(ctx, d.Client)
}

// salvage files the replies that relays took with them, or that the log did not take, and gives when it next must.
func (d *Door) salvage(ctx context.Context, now time.Time) (next time.Time) {
	d.mu.Lock()
	ended := slices.Clone(d.ended)
	d.mu.Unlock()
	for _, w := range ended {
		w.cursors = slices.DeleteFunc(w.cursors, func(t *transcriptCursor) bool {
			session, err := d.refile(w, t)
			if err != nil {
				slog.Warn("a transcript could not be searched for replies", "transcript", t.Transcript, "error", err)
			}
			// A transcript is known to be whole only once its session has rested. A turn's end cues Door.keep.
			whole := w.ended.Add(transcriptLag)
			if !session.State.InTurn() && session.Since.After(w.ended) {
				whole = session.Since.Add(transcriptLag)
			}
			if whole.After(now) {
				next = earlier(next, whole)
			}
			return !whole.After(now) && !session.State.InTurn()
		})
	}
	if !d.backlog.flush(ctx, d.Client) {
		return earlier(next, now.Add(refileAfter))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ended = slices.DeleteFunc(d.ended, func(w *endedRelay) bool {
		if len(w.cursors) == 0 {
			_ = os.RemoveAll(d.Base.Home.Path(cursorsDir, w.id)) // one that stays is only followed again
		}
		return len(w.cursors) == 0
	})
	return next
}

// author gives the mailbox of the transcriptCursor's session, which may since have been named, or have lost its name.
func (t *transcriptCursor) author(v *projections.View) projections.Mailbox {
	b, found := v.BySession(claude.Name, t.Session)
	if !found {
		b, _ = v.Mailbox(t.Mailbox)
	}
	return b
}

// refile adds to the backlog the new replies on a transcriptCursor that the log lacks, and gives its session as it is now.
func (d *Door) refile(w *endedRelay, t *transcriptCursor) (session bus.Session, err error) {
	replies, unread := t.follow(w.ended)
	if err := d.look(func(v *projections.View) {
		author := t.author(v)
		session = author.Session
		for _, reply := range replies {
			parts := slices.DeleteFunc(w.numbers.parts(w.id, t.Session, reply.body), func(part bus.Send) bool {
				_, filed := v.Mail(part.ID)
				return filed
			})
			if len(parts) > 0 {
				d.backlog.add(filing{Filed: bus.Filed{From: author.ID, Send: t.heading(v, reply)}}, parts)
			}
		}
	}); err != nil {
		return bus.Session{State: bus.SessionBusy}, err // the daemon is ending, and the transcriptCursor must stay for the next
	}
	return session, unread
}

// heading says what a reply answers: the sender's open ask, or else its latest message, of those that the session had read.
func (t *transcriptCursor) heading(v *projections.View, reply sentReply) bus.Send {
	sample, _ := v.Mail(t.Mail)
	heading := bus.Send{To: sample.From}
	for _, id := range reply.after {
		if m, found := v.Mail(id); found && m.FromMailbox == sample.FromMailbox {
			if heading = (bus.Send{ReplyTo: id}); m.Ask && m.AnswerID == "" {
				break
			}
		}
	}
	return heading
}
