package delivery

import (
	"fmt"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/projections"
)

// isFor reports whether caller is the session for which m was meant.
func isFor(v *projections.View, caller bus.Caller, m bus.Message) bool {
	own, inSession := v.SessionOf(caller)
	return inSession && own.ID == m.ToMailbox
}

// Withhold hides a message's text from the session that it was meant for, if that may not read it. It reports whether it did.
func Withhold(v *projections.View, caller bus.Caller, m *bus.Message) bool {
	if !isFor(v, caller, *m) {
		return false
	}
	mail, _ := v.Mail(m.ID)
	switch {
	case authority.May(v, authority.Of(v, caller), authority.ReadText, authority.Target{Mail: mail}) == nil:
		return false
	case mail.State == bus.Held:
		m.Conceal("(held for the owner)")
	default:
		m.Conceal("(never delivered)")
	}
	return true
}

// WithholdReport is Withhold for a message and its answer.
func WithholdReport(v *projections.View, caller bus.Caller, report *bus.Report) {
	Withhold(v, caller, &report.Message)
	if answer, _ := v.Mail(report.AnswerID); report.Answer != "" && Withhold(v, caller, &answer.Message) {
		report.Answer = answer.Body
	}
}

// WithholdAnswer keeps from a waiting session an answer that it has been given already, or may not have.
func WithholdAnswer(v *projections.View, caller bus.Caller, progress *bus.Progress) {
	answer, _ := v.Mail(progress.AnswerID)
	b, _ := v.Mailbox(answer.ToMailbox)
	_, tried := b.Delivery.Carrying(answer.ID)
	if progress.Answer == "" || answer.State == bus.Stored && !tried || !isFor(v, caller, answer.Message) {
		return
	}
	progress.Reached, progress.Answer = false, ""
	switch {
	case Withhold(v, caller, &answer.Message):
		progress.Reason = fmt.Sprintf("its answer, %s, is %s: %s", answer.ID, answer.State, answer.Last().Reason)
	case answer.State.Unread():
		progress.Reason = fmt.Sprintf("its answer reaches you as mail %s at your next step; `supercode message show %[1]s` prints it too", answer.ID)
	default:
		progress.Reason = fmt.Sprintf("you have been given its answer, %s, already; `supercode message show %[1]s` prints it again", answer.ID)
	}
}
