package delivery

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/projections"
)

const (
	// checkAfter is how long a task waits for nothing but commands before its agent is asked whether they are part of the work.
	checkAfter = 30 * time.Second
	// maxReminders bounds the prompts for one answer, of which other input can spoil any.
	maxReminders = 8
)

// outstanding is what a task has caused, and still waits for.
type outstanding struct {
	work []bus.OpenWork
	asks []projections.Mail
	// answers counts those that its model has yet to take.
	answers int
}

func (o outstanding) any() bool { return len(o.work)+len(o.asks)+o.answers > 0 }

func (o outstanding) onlyCommands() bool {
	return len(o.work) > 0 && len(o.asks)+o.answers == 0 &&
		!slices.ContainsFunc(o.work, func(w bus.OpenWork) bool { return w.Kind != bus.CommandWork || !w.Ended.IsZero() })
}

func outstandingOf(v *projections.View, b projections.Mailbox, ask string) (o outstanding) {
	for _, work := range b.Delivery.Work {
		if work.Kind != bus.RecurringWork && caused(work.Causes, ask) {
			o.work = append(o.work, work)
		}
	}
	for sent := range v.Each(projections.Asking(b.ID)) {
		if slices.Contains(sent.Tasks, ask) {
			o.asks = append(o.asks, sent)
		}
	}
	for answer := range v.Each(projections.Answers(b.ID)) {
		// One that is parked, or wakes nobody, will start no turn.
		if attempt, _ := b.Delivery.Carrying(answer.ID); answer.Mode == bus.Queue || attempt.Parked {
			continue
		}
		if sent, _ := v.Mail(answer.InReplyTo); sent.Ask && slices.Contains(sent.Tasks, ask) {
			o.answers++
		}
	}
	return o
}

// turnTasks gives the asks of this mailbox on which the open turn has worked.
func (m *machine) turnTasks() (asks []projections.Mail) {
	var seen []string
	for _, c := range m.state.Causes {
		for _, id := range c.Tasks {
			if slices.Contains(seen, id) {
				continue
			}
			seen = append(seen, id)
			if ask, _ := m.view.Mail(id); ask.ToMailbox == m.box.ID {
				asks = append(asks, m.ledger.Current(ask))
			}
		}
	}
	return asks
}

// concludeTask decides what the end of a turn that worked on an ask means for it. One that it leaves with nothing to wait for gets a prompt.
func (m *machine) concludeTask(ask projections.Mail, end bus.Turn, lastTool time.Time) {
	strangers := foreign(m.view, m.state.Causes, end.ID, ask)
	spoke := len(strangers) == 0 && strings.TrimSpace(end.Text) != ""
	waits := outstandingOf(m.view, m.box, ask.ID).any()
	reminded := slices.ContainsFunc(m.state.Causes, func(c bus.Cause) bool { return c.Prompt == bus.AnswerPrompt && slices.Contains(c.Tasks, ask.ID) })
	fail := func(why string) {
		m.ledger.Record(ask, bus.Receipt{State: bus.MailFailed, Reason: why, Session: m.box.Session.ID})
	}
	switch {
	case ask.State == bus.Answered:
		if end.Status == bus.TurnCompleted && spoke && !waits && m.workedAfterReply(ask, lastTool) {
			m.sendText(ask, end.Text, false)
		}
	case ask.State != bus.Delivered:
	case end.Status == bus.TurnInterrupted && m.redirected(ask):
	case end.Status != bus.TurnCompleted:
		m.failInTurn(ask, end)
	case waits && spoke:
		m.emit(NoteEvent(ask, end.Text, ""))
	case waits:
	case spoke:
		m.sendText(ask, end.Text, true)
	case len(strangers) == 0:
		fail("the turn that took it ended with no reply and no text")
	case reminded && slices.ContainsFunc(strangers, func(c bus.Cause) bool { return c.Person }):
		fail("it got no reply, and the turn that asked for its answer also took a person's input, so that text is not passed on")
	}
}

// redirected reports whether the asker itself has interrupted the turn, with mail that carries the task on.
func (m *machine) redirected(ask projections.Mail) bool {
	for mail := range m.view.Each(projections.Owed(m.box.ID, bus.Interrupting)) {
		if mail.FromMailbox == ask.FromMailbox && !mail.Ask {
			return true
		}
	}
	return false
}

// workedAfterReply reports whether an explicit reply only said that the work was beginning.
func (m *machine) workedAfterReply(ask projections.Mail, lastTool time.Time) bool {
	reply, _ := m.view.Mail(ask.AnswerID)
	if reply.Kind != bus.Written || ask.FollowedUp {
		return false
	}
	return lastTool.After(reply.CreatedAt) && ask.Turn == m.box.Turn.ID ||
		slices.ContainsFunc(m.state.Causes, func(c bus.Cause) bool { return slices.Contains(c.Tasks, ask.ID) && c.Worked.After(reply.CreatedAt) })
}

// sendText sends an asker the text with which its task ended.
func (m *machine) sendText(ask projections.Mail, text string, answers bool) {
	asker, _ := m.view.Mailbox(ask.FromMailbox)
	mail := Compose(m.view, m.now, m.box, asker, ask)
	mail.Kind, mail.Body, mail.Answers = bus.TurnText, text, answers
	mail.Tasks, mail.Root, mail.Hops = ask.Tasks, ask.Root, ask.Hops
	m.ledger.Events = append(m.ledger.Events, StoredEvent(mail, nil))
	if answers {
		m.ledger.SetState(ask.ID, bus.Answered)
	}
}

// promptTasks prompts for the oldest task that would otherwise wait for ever.
func (m *machine) promptTasks() {
	if m.view.Count(projections.Asked(m.box.ID)) == 0 || !m.canPrompt() {
		return
	}
	for ask := range m.view.Each(projections.Asked(m.box.ID)) {
		switch waits := outstandingOf(m.view, m.box, ask.ID); {
		case !waits.any() && ask.Reminders >= maxReminders:
			m.ledger.Record(ask, bus.Receipt{State: bus.MailFailed, Session: m.box.Session.ID,
				Reason: fmt.Sprintf("%s was asked for its answer %d times, and never gave one in a turn of its own", m.box.Name(), maxReminders)})
		case !waits.any():
			m.prompt(bus.AnswerPrompt, ask, fmt.Sprintf(answerText, ask.FromName, ask.ID))
		case waits.onlyCommands() && !ask.CheckedIn && m.reached(m.state.Rested.Add(checkAfter)):
			m.prompt(bus.CheckPrompt, ask, fmt.Sprintf(checkText, ask.FromName, ask.ID))
		default:
			continue
		}
		return
	}
}

// failTasks fails all the asks that the session has taken.
func (m *machine) failTasks(why string) {
	for ask := range m.view.Each(projections.Asked(m.box.ID)) {
		m.ledger.Record(ask, bus.Receipt{State: bus.MailFailed, Reason: why, Session: m.box.Session.ID})
	}
}
