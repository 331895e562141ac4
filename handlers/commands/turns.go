package commands

import (
	"cmp"
	"strings"

	"supercode/bus"
	"supercode/projections"
)

// recordTurn logs a turn's beginning, or its end with what that means for the mail that it took.
func recordTurn(s situation, cmd bus.TurnReport) (d decision[bus.None], err error) {
	b, found := s.Mailbox(cmd.Mailbox)
	if !found {
		return d, bus.Errorf(bus.NotFound, "there is no mailbox %q", cmd.Mailbox)
	}
	turn := cmd.Turn
	if turn.Status == "" {
		d.events = []bus.Event{{Type: bus.TurnOpened, Mailbox: b.ID, Turn: &turn}}
		return d, nil
	}
	turn.Text, turn.Error = bus.Clip(turn.Text, bus.MaxBody), bus.Clip(turn.Error, maxReason)

	l := newLedger(s)
	for m := range s.Each(projections.Asked(b.ID)) {
		if m.Turn == turn.ID {
			l.answer(b, m, turn)
		}
	}
	if turn.Status == bus.TurnFailed && b.Turn != nil && b.Turn.ID == turn.ID {
		for m := range s.Each(projections.Taken(b.ID)) {
			if m.State == bus.Delivered && !m.Ask {
				l.tell(m, "entered a turn that then failed: "+turn.Error, false)
			}
		}
	}
	// The end comes last: after a crash the turn is still open, and whoever ends it tells the rest.
	d.events = append(l.events, bus.Event{Type: bus.TurnClosed, Mailbox: b.ID, Turn: &turn})
	return d, nil
}

// answer settles an ask that got no explicit reply from the turn that took it.
func (l *ledger) answer(asked projections.Mailbox, ask projections.Mail, turn bus.Turn) {
	failure := ""
	switch {
	case turn.Status == bus.TurnInterrupted:
		failure = cmp.Or(turn.Error, "the turn that took it was interrupted")
	case turn.Status == bus.TurnFailed:
		failure = "the turn that took it failed: " + turn.Error
	case strings.TrimSpace(turn.Text) == "":
		failure = "the turn that took it ended with no reply and no text"
	}
	if failure != "" {
		l.record(ask, bus.Receipt{State: bus.MailFailed, Reason: failure})
		return
	}
	asker, _ := l.Mailbox(ask.FromMailbox)
	m := address(l.situation, asked, asker, ask)
	m.Kind, m.Body, m.Answers, m.Hops = bus.TurnText, turn.Text, true, hops(l.situation, asked, ask)
	l.events = append(l.events, storeEvents(m, nil)...)
	l.events = append(l.events, receiptEvent(ask, bus.Receipt{State: bus.Answered, Answer: m.ID}))
}

// recordApproval logs that a request waits for the owner, or no longer does.
func recordApproval(_ situation, cmd bus.ApprovalReport) (d decision[bus.None], err error) {
	event := bus.Event{Type: bus.ApprovalRaised, Mailbox: cmd.Approval.Mailbox, Approval: &cmd.Approval}
	if cmd.Closed {
		event.Type, event.Approval.Request = bus.ApprovalClosed, nil
	}
	d.events = []bus.Event{event}
	return d, nil
}
