package delivery

import (
	"cmp"
	"fmt"
	"strings"

	"supercode/bus"
	"supercode/projections"
)

// reason says in plain words what the message waits for, or why it is held or failed.
func (s standing) reason() string {
	m, name := s.mail, s.box.Name()
	pause, paused := s.paused()
	backoff := s.box.Delivery.Backoff
	switch {
	case m.State == bus.Held || m.State == bus.MailFailed:
		return m.Last().Reason
	case m.State == bus.Answered:
		return ""
	case paused:
		return name + " is paused: " + pause.Reason
	case m.State == bus.Delivered && m.Ask:
		return s.taskReason()
	case m.State == bus.Delivered && m.TurnError != "":
		return "the turn that took it failed: " + m.TurnError
	case m.State == bus.Delivered:
		return ""
	case s.exhausted():
		return fmt.Sprintf("%s; after %d attempts it waits for `supercode message release %s` or new mail", backoff.Fault, backoff.Faults, m.ID)
	case s.faulty:
		return backoff.Fault + "; it will be tried again"
	case s.blocked.reason != "":
		return s.blocked.reason + s.approvalWait()
	case m.State == bus.Handed:
		return s.handedReason()
	case s.box.State() == bus.SessionStopped:
		return fmt.Sprintf("it waits for %s to start", name)
	case s.attempt.ID == "":
		return cmp.Or(backoff.Delay, m.Last().Reason, "it is being handed to "+name)
	}
	return "it is being handed to " + name
}

func (s standing) handedReason() string {
	name := s.box.Name()
	switch a := s.attempt; {
	case s.mail.ToMachine != "":
		return forwardedReason(s.view, s.mail)
	case a.State == bus.AttemptInDoubt:
		return fmt.Sprintf("%s, so it may or may not be in the conversation; the transcript of %s will tell", a.Reason, name)
	case a.State == bus.AttemptEntered && a.Parked && !occupied(s.box):
		return fmt.Sprintf("it is in the conversation of %s, but no model has read it; the next turn does", name)
	case a.Overdue && !s.box.State().InTurn():
		return fmt.Sprintf("%s has accepted it, but has not started a turn; it may be suspended, in its editor or running its user's own command", name)
	}
	return "the model sees it at its next step" + s.approvalWait()
}

func (s standing) taskReason() string {
	if s.box.Remote == nil && s.box.State() == bus.SessionGone {
		return fmt.Sprintf("the session of %s read it, and has gone without answering", s.box.Name())
	}
	reason := fmt.Sprintf("it waits for %s to answer", s.box.Name())
	waits := outstandingOf(s.view, s.box, s.mail.ID)
	var parts []string
	for _, work := range waits.work {
		parts = append(parts, "a "+string(work.Kind))
	}
	for _, ask := range waits.asks {
		parts = append(parts, fmt.Sprintf("its ask %s to %s", ask.ID, ask.ToName))
	}
	const shown = 5
	if len(parts) > shown {
		parts = append(parts[:shown], fmt.Sprintf("%d more", len(parts)-shown))
	}
	if len(parts) > 0 {
		reason += ", who waits for " + strings.Join(parts, ", ")
	}
	return reason + s.approvalWait()
}

func (s standing) approvalWait() string {
	switch {
	case s.box.Running() && s.box.Approvals > 0:
		return "; the turn waits for an approval (`supercode approvals`)"
	case s.box.State() == bus.SessionWaiting:
		return "; the session waits for an answer in its own terminal"
	}
	return ""
}

// forwardedReason says what is known of mail that another machine has stored.
func forwardedReason(v *projections.View, m projections.Mail) string {
	reason := m.ToMachine + " has stored it"
	if last := m.Last().Reason; last != "" {
		reason += ", and last said: " + last
	}
	if link, _ := v.Link(m.ToMachine); link.State != bus.Up {
		reason += "; that machine is out of reach now"
	}
	return reason
}
