package delivery

import (
	"cmp"
	"fmt"
	"slices"

	"supercode/bus"
	"supercode/projections"
)

const (
	// shownNotes is how many of an ask's reports a reply carries.
	shownNotes = 24
	// maxChain bounds the asks that are looked at to say what one waits for.
	maxChain = 64
)

// Status is how far a message has come.
type Status struct {
	bus.Progress
	// Settled is false if waiting longer may change whether it was reached.
	Settled bool
	// Watch is the mailboxes whose events can change it.
	Watch []string
}

// standing is a message, its recipient and what is between them.
type standing struct {
	view    *projections.View
	mail    projections.Mail
	box     projections.Mailbox
	attempt bus.Attempt
	blocked obstacle
	// faulty is true if the last attempt at it, or at the mail ahead of it, has failed.
	faulty bool
}

func standingOf(v *projections.View, b projections.Mailbox, m projections.Mail) standing {
	s := standing{view: v, mail: m, box: b}
	s.attempt, _ = b.Delivery.Carrying(m.ID)
	switch {
	case m.State == bus.Stored && s.attempt.State != bus.AttemptBegun:
		s.blocked = obstacleTo(v, b, m)
	case m.State == bus.Handed && b.Session.Halted != 0 && !wokenSince(v, b, b.Session.Halted):
		s.blocked = ownObstacle(v, b, projections.Mail{})
	}
	s.faulty = s.blocked.reason == "" && Exhausted(b, m)
	return s
}

func (s standing) exhausted() bool { return s.faulty && s.box.Delivery.Backoff.Faults >= MaxFaults }

// stranded reports whether the turn that it entered has ended with no model reading it, and no other is coming.
func (s standing) stranded() bool {
	return s.attempt.Parked && s.mail.Mode != bus.Queue && s.box.Turn == nil && s.view.Count(projections.Inputs(s.box.ID)) == 0
}

// paused gives the pause that holds the message or its task up.
func (s standing) paused() (bus.Paused, bool) {
	pause := s.box.Delivery.Pause
	return pause, pause.Kind != "" && s.box.State() != bus.SessionGone && (s.mail.State.Unread() || s.mail.State == bus.Delivered && s.mail.Ask)
}

// stuck reports whether it cannot move without somebody's help. With nobody there to take it, an asker would sit out its whole wait in silence.
func (s standing) stuck() bool {
	pause, paused := s.paused()
	absent := s.box.Remote == nil && !s.box.State().Live()
	return s.mail.State == bus.Held || s.exhausted() || paused && pause.NeedsOwner ||
		absent && (s.blocked.reason != "" && !s.blocked.passing || s.mail.State != bus.Stored && s.box.State() == bus.SessionGone)
}

// StatusOf says how far m has come against until, which is as in bus.Await.
func StatusOf(v *projections.View, m projections.Mail, until bus.State) Status {
	b, _ := v.Mailbox(m.ToMailbox)
	s := standingOf(v, b, m)
	status := Status{
		Progress: bus.Progress{ID: m.ID, To: m.To, ToName: m.ToName, State: m.State, Outcome: outcome(m), AnswerID: m.AnswerID, Reason: s.reason()},
		Watch:    []string{m.ToMailbox},
	}
	if m.State == bus.Stored {
		status.Outcome = cmp.Or(s.blocked.outcome, bus.OutcomeWaiting)
	}
	if until == bus.Answered {
		status.Watch = append(status.Watch, m.FromMailbox)
		status.Answer, status.AnswerKind = answerTo(v, m)
		status.Notes = m.Notes
		for _, note := range v.Notes(m, shownNotes) {
			status.Progress.Progress = append(status.Progress.Progress, note.Text)
		}
	}
	switch {
	case m.State == bus.MailFailed || m.State == bus.Held:
		// Somebody may yet let held mail in, but its sender should hear of the hold at once.
		status.Settled = true
	case until == "":
		delayed := s.blocked.reason == "" && !s.faulty && s.attempt.ID == "" && b.Delivery.Backoff.Delay != ""
		moving := m.State != bus.Stored || s.blocked.passing || delayed
		status.Reached = moving || m.Mode == bus.Queue || m.Mode == bus.AfterTurn
		contested := m.State == bus.Handed && m.Last().Contested
		status.Settled = moving && !contested || s.blocked.reason != "" || s.faulty
	case rank(m.State) >= rank(until):
		status.Reached, status.Settled = true, true
	case until == bus.Answered:
		status.follow(s)
	default:
		pause, paused := s.paused()
		status.Settled = s.exhausted() || paused && pause.NeedsOwner || !paused && s.stranded()
		status.noteWaits(s)
	}
	return status
}

// follow looks down the chain of asks that a task has caused, for one that needs somebody's help.
func (status *Status) follow(top standing) {
	chain := []standing{top}
	for i := 0; i < min(len(chain), maxChain); i++ {
		s := chain[i]
		status.noteWaits(s)
		forOwner := i > 0 && s.box.ID == s.view.Machine().Owner
		switch {
		case i == 0 && s.stuck():
			status.Settled = true
			return
		case s.stuck() || forOwner:
			status.Settled = true
			status.Reason = fmt.Sprintf("its work waits for %s's ask %s to %s, which needs help: %s", s.mail.FromName, s.mail.ID, s.mail.ToName, s.reason())
			if forOwner {
				status.Reason += fmt.Sprintf("; `supercode message reply %s TEXT` answers it", s.mail.ID)
			}
			return
		case s.mail.State != bus.Delivered:
			continue
		}
		for _, ask := range outstandingOf(s.view, s.box, s.mail.ID).asks {
			b, _ := s.view.Mailbox(ask.ToMailbox)
			chain = append(chain, standingOf(s.view, b, ask))
			if !slices.Contains(status.Watch, b.ID) {
				status.Watch = append(status.Watch, b.ID)
			}
		}
	}
}

// noteWaits notes the first approval and the first pause that hold the work up.
func (status *Status) noteWaits(s standing) {
	if waiting := s.view.ApprovalsOf(s.box); len(waiting) > 0 && status.Approval == "" {
		status.Approval = slices.MinFunc(waiting, func(a, b bus.Approval) int { return a.Since.Compare(b.Since) }).ID
	}
	if pause, paused := s.paused(); paused && status.Paused == "" {
		status.Paused = s.box.Name() + " is paused: " + pause.Reason
	}
}

func rank(state bus.State) int {
	return slices.Index([]bus.State{bus.Handed, bus.Delivered, bus.Answered}, state)
}

// outcome is what the last hand-over did with a message.
func outcome(m projections.Mail) bus.Outcome {
	for _, receipt := range slices.Backward(m.Receipts) {
		if receipt.State == bus.Handed && receipt.Outcome != "" {
			return receipt.Outcome
		}
		// The transcript's proof can overtake the relay's own word.
		if receipt.State == bus.Handed && receipt.Door == bus.RelayDoor {
			return bus.Relayed
		}
	}
	return bus.OutcomeWaiting
}

func answerTo(v *projections.View, m projections.Mail) (text, kind string) {
	answer, found := v.Mail(m.AnswerID)
	if !found || answer.Kind == bus.Notice {
		return "", ""
	}
	return v.Whole(answer).Body, cmp.Or(string(answer.Kind), bus.ReplyAnswer)
}

// Report gives all that is known of m.
func Report(v *projections.View, m projections.Mail) bus.Report {
	status := StatusOf(v, m, bus.Answered)
	return bus.Report{
		Message: v.Whole(m), Receipts: m.History(), Reason: status.Reason, Progress: status.Progress.Progress,
		Answer: status.Answer, AnswerKind: status.AnswerKind, AnswerID: m.AnswerID,
	}
}
