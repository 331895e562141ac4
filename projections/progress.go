package projections

import (
	"cmp"
	"fmt"
	"slices"

	"supercode/bus"
)

// Progress says how far m has come against until, which is as in bus.Await.
// settled is false if waiting longer may change whether it was reached.
func (v *View) Progress(m Mail, until bus.State) (progress bus.Progress, settled bool) {
	b, _ := v.Mailbox(m.ToMailbox)
	progress = bus.Progress{ID: m.ID, To: m.To, ToName: m.ToName, State: m.State, Outcome: m.outcome(), AnswerID: m.AnswerID}
	var blocked obstacle
	if m.State == bus.Stored {
		blocked = v.obstacle(b, m)
		progress.Outcome = cmp.Or(blocked.outcome, bus.OutcomeWaiting)
	}
	tried := v.attempted(b, m, blocked)
	progress.Reason = v.reason(b, tried, blocked)

	if m.State == bus.MailFailed {
		return progress, true
	}
	if m.State == bus.Held {
		// Somebody may yet let it in, but its sender should hear of the hold at once.
		return progress, true
	}
	faulty := m.State == bus.Stored && tried.Last().Fault
	switch until {
	case "":
		moving := m.State != bus.Stored || blocked.passing || blocked.reason == "" && m.Last().Paced
		progress.Reached = moving || m.Mode != bus.Wake
		contested := m.State == bus.Handed && m.Last().Contested
		return progress, moving && !contested || blocked.reason != "" || faulty
	case bus.Answered:
		progress.Reached = m.State == bus.Answered
		progress.Answer, progress.AnswerKind = v.answer(m)
		// With nobody there to take it, an asker would sit out its whole wait in silence.
		if blocked.reason != "" && !blocked.passing && b.Remote == nil && !b.State().Live() {
			return progress, true
		}
	default:
		progress.Reached = rank(m.State) >= rank(until)
	}
	if !progress.Reached && b.State() == bus.SessionWaiting {
		if waiting := loadAll[bus.Approval](v, allApprovals.and(b.ID)); len(waiting) > 0 {
			progress.Approval = slices.MinFunc(waiting, func(a, b bus.Approval) int { return a.Since.Compare(b.Since) }).ID
		}
	}
	return progress, progress.Reached || faulty && tried.Faults >= MaxFaults
}

func rank(state bus.State) int {
	switch state {
	case bus.Handed:
		return 1
	case bus.Delivered:
		return 2
	case bus.Answered:
		return 3
	}
	return 0
}

// reason says in plain words what m waits for, or why it is held or failed.
func (v *View) reason(b Mailbox, m Mail, blocked obstacle) string {
	last := m.Last()
	switch {
	case m.State == bus.Held || m.State == bus.MailFailed:
		return last.Reason
	case m.State == bus.Answered:
		return ""
	case m.State == bus.Delivered && m.Ask && b.Remote == nil && b.State() == bus.SessionGone:
		return fmt.Sprintf("the session of %s read it, and has gone without answering", b.Name())
	case m.State == bus.Delivered && m.Ask:
		return fmt.Sprintf("it waits for %s to answer%s", b.Name(), v.approvalWait(b))
	case m.State == bus.Delivered && m.TurnError != "":
		return "the turn that took it failed: " + m.TurnError
	case m.State == bus.Delivered:
		return ""
	case m.State == bus.Handed && m.ToMachine != "":
		return v.forwardedReason(m)
	case m.State == bus.Handed:
		return fmt.Sprintf("the model sees it at its next step%s", v.approvalWait(b))
	case blocked.reason != "":
		return blocked.reason + v.approvalWait(b)
	case last.Fault && m.Faults >= MaxFaults:
		return fmt.Sprintf("%s; after %d attempts it waits for `supercode message release %s` or new mail", last.Reason, m.Faults, m.ID)
	case last.Fault:
		return last.Reason + "; it will be tried again"
	case b.State() == bus.SessionStopped:
		return fmt.Sprintf("it waits for %s to start", b.Name())
	}
	return cmp.Or(last.Reason, fmt.Sprintf("it is being handed to %s", b.Name()))
}

func (v *View) approvalWait(b Mailbox) string {
	switch {
	case b.State() != bus.SessionWaiting:
		return ""
	case b.Running():
		return "; the turn waits for an approval (`supercode approvals`)"
	}
	return "; the session waits for an answer in its own terminal"
}

func (v *View) answer(m Mail) (text, kind string) {
	answer, found := v.Mail(m.AnswerID)
	if !found || answer.Kind == bus.Notice {
		return "", ""
	}
	return v.Whole(answer).Body, cmp.Or(string(answer.Kind), "reply")
}

// Report gives all that is known of m.
func (v *View) Report(m Mail) bus.Report {
	progress, _ := v.Progress(m, bus.Answered)
	return bus.Report{
		Message: v.Whole(m), Receipts: append([]bus.Receipt{m.storedReceipt()}, m.Receipts...), Reason: progress.Reason,
		Answer: progress.Answer, AnswerKind: progress.AnswerKind, AnswerID: m.AnswerID,
	}
}
