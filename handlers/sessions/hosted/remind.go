package hosted

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
	"supercode/projections"
)

// A harness writes its transcript late, so one that is killed can lose mail that its model had read, or even
// answered. That mail keeps its state: it wakes nobody and answers nothing. It goes along with the next turn.

const (
	// saveLag is how long a harness and its disk may take to save what a finished turn has read.
	saveLag = time.Minute
	// maxReminders is how many turns in a row may fail with such mail, before it is taken for their cause.
	maxReminders = 8
)

// reminders is the mail that the conversation has lost.
type reminders struct {
	mail []string // oldest first, less what is on its way
	// given is when some last entered a turn, and failures counts such turns that have failed since one succeeded.
	given    time.Time
	failures int
	// searched is when the transcript was last searched, and known to be on disk.
	searched time.Time
}

// settledUnsaved gives the mail that may be lost although no open turn answers for it, and the offset to search from.
func settledUnsaved(v *projections.View, b projections.Mailbox) (mail []string, offset int64) {
	offset = b.Session.Offset
	var taken []projections.Mail
	for _, row := range v.Unsaved(b.ID) {
		if m, _ := v.Mail(row.ID); m.Turn != "" && (m.State != bus.Delivered || !m.InOpenTurn) {
			taken, offset = append(taken, m), min(offset, row.Offset)
		}
	}
	slices.SortFunc(taken, func(a, b projections.Mail) int { return int(a.Seq) - int(b.Seq) })
	for _, m := range taken {
		mail = append(mail, m.ID)
	}
	return slices.Compact(mail), offset
}

// remind puts lost mail ahead of an input's own text, as much as a model is shown at once. It reports whether there was any.
func (r *runtime) remind(in *input) bool {
	if len(r.lost.mail) == 0 || r.lost.failures >= maxReminders {
		return false
	}
	messages, err := projections.Look(r.Store, func(v *projections.View) (messages []bus.Message) {
		room := bus.MaxShownBatch
		for _, id := range r.lost.mail {
			m, _ := v.Mail(id)
			if room -= envelope.Size(m.Message, m.Size); room < 0 {
				break
			}
			messages = append(messages, v.Whole(m))
		}
		return messages
	})
	if err != nil {
		slog.Error("mail that a harness had lost could not be read", "agent", r.id, "error", err)
		return false
	}
	in.again = slices.Clone(r.lost.mail[:len(messages)])
	in.Text = strings.TrimSpace(envelope.Again(messages, r.route, time.Now()) + "\n" + in.Text)
	return true
}

func (in *input) repeats() bool { return len(in.again) > 0 }

// remindTurn steers lost mail into a turn that no input of ours has brought it to, such as a person's.
// Each batch waits until the last has been taken.
func (r *runtime) remindTurn() {
	if len(r.lost.mail) > 0 && r.conn != nil && r.turn != nil && len(r.turn.dropped) == 0 && r.admits(bus.Queue) &&
		!slices.ContainsFunc(r.submitted, (*input).repeats) {
		_ = r.submit(&input{Input: harness.Input{SteerOnly: true}}) // if the turn has just ended, the next one takes it
	}
}

// savedUntil gives, as a turn ends, the time up to which all mail taken is beyond doubt, or zero.
func (r *runtime) savedUntil(end bus.Turn) time.Time {
	switch {
	case end.Status == bus.TurnCompleted:
		r.lost.failures = 0
	case end.Status == bus.TurnFailed && r.turn.reminded:
		r.lost.failures++
	}
	until := time.Now().Add(-saveLag)
	if r.lost.searched.After(until) {
		until = r.lost.searched
	}
	if end.Status != bus.TurnCompleted || len(r.lost.mail) > 0 || r.lost.given.After(until) ||
		slices.ContainsFunc(r.submitted, (*input).repeats) || slices.ContainsFunc(r.turn.dropped, (*input).repeats) {
		return time.Time{}
	}
	return until.UTC()
}

// recall gives the mail that the conversation holds, from that place in its transcript on.
func (r *runtime) recall(ctx context.Context, offset int64) (map[string]bool, error) {
	present := map[string]bool{}
	return present, r.conn.Recall(ctx, offset, func(text string) {
		for _, id := range envelope.IDs(text) {
			present[id] = true
		}
	})
}
