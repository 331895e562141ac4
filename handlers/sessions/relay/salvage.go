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

// wreck is a relay that has ended, until the transcripts can show no more replies to it.
type wreck struct {
	id      string
	ended   time.Time
	trails  []*trail
	numbers numbering
}

// wreckOf gives the wreck of a relay that has just been found to have ended.
// If that was sudden, any live session may have been writing to it, since one can be told its address.
func (d *Door) wreckOf(id string, sudden bool) *wreck {
	w := &wreck{id: id, ended: time.Now(), trails: readTrails(d.Base.Home.Path(trailsDir, id)), numbers: numbering{}}
	if !sudden || len(w.trails) == 0 {
		return w
	}
	boxes, _ := projections.Look(d.Store, (*projections.View).Mailboxes) // if the store fails, the daemon is ending
	for _, b := range boxes {
		if b.Session.Harness == claude.Name && b.Session.State.Live() && b.Remote == nil &&
			!slices.ContainsFunc(w.trails, func(t *trail) bool { return t.Session == b.Session.ID }) {
			w.trails = append(w.trails, w.trails[0].into(b.ID, b.Session, bystanderTail))
		}
	}
	return w
}

// inherit takes on the relays of earlier daemons. Where an ask is open it salvages
// at once, before any turn's end is read, so that the ask gets its reply.
func (d *Door) inherit(ctx context.Context) {
	dirs, _ := os.ReadDir(d.Base.Home.Path(trailsDir)) // there is none before the first send
	for _, dir := range dirs {
		w := d.wreckOf(dir.Name(), true)
		d.wrecks = append(d.wrecks, w)
		for _, t := range w.trails {
			if asks, _ := projections.Look(d.Store, func(v *projections.View) int { return v.Count(projections.Asked(t.author(v).ID)) }); asks > 0 {
				_, _ = d.refile(w, t) // the keeper reports a failure
			}
		}
	}
	d.backlog.flush(ctx, d.Client)
}

// salvage files the replies that relays took with them, or that the log did not take, and gives when it next must.
func (d *Door) salvage(ctx context.Context, now time.Time) (next time.Time) {
	d.mu.Lock()
	wrecks := slices.Clone(d.wrecks)
	d.mu.Unlock()
	for _, w := range wrecks {
		w.trails = slices.DeleteFunc(w.trails, func(t *trail) bool {
			session, err := d.refile(w, t)
			if err != nil {
				slog.Warn("a transcript could not be searched for replies", "transcript", t.Transcript, "error", err)
			}
			// A transcript is known to be whole only once its session has rested. A turn's end cues the keeper.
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
	d.wrecks = slices.DeleteFunc(d.wrecks, func(w *wreck) bool {
		if len(w.trails) == 0 {
			_ = os.RemoveAll(d.Base.Home.Path(trailsDir, w.id)) // one that stays is only followed again
		}
		return len(w.trails) == 0
	})
	return next
}

// author gives the mailbox of the trail's session, which may since have been named, or have lost its name.
func (t *trail) author(v *projections.View) projections.Mailbox {
	b, found := v.BySession(claude.Name, t.Session)
	if !found {
		b, _ = v.Mailbox(t.Mailbox)
	}
	return b
}

// refile adds to the backlog the new replies on a trail that the log lacks, and gives its session as it is now.
func (d *Door) refile(w *wreck, t *trail) (session bus.Session, err error) {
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
		return bus.Session{State: bus.SessionBusy}, err // the daemon is ending, and the trail must stay for the next
	}
	return session, unread
}

// heading says what a reply answers: the sender's open ask, or else its latest message, of those that the session had read.
func (t *trail) heading(v *projections.View, reply spoken) bus.Send {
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
