package commands

import (
	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// observe gives the delivery machine what a session saw, one thing at a time.
func observe(s situation, cmd bus.Observations) (d decision[bus.Observed], err error) {
	if _, found := s.Mailbox(cmd.Mailbox); !found {
		return d, bus.Errorf(bus.NotFound, "there is no mailbox %q", cmd.Mailbox)
	}
	var observed bus.Observed
	for _, o := range cmd.Seen {
		d.steps = append(d.steps, func(s situation) []bus.Event {
			events, _ := delivery.Step(s.world(), cmd.Mailbox, o)
			observed.Ended = append(observed.Ended, endedTurns(events)...)
			return events
		})
		if o.Freer {
			d.steps = append(d.steps, func(s situation) []bus.Event {
				b, _ := s.Mailbox(cmd.Mailbox)
				return holdUntrusted(s, b)
			})
		}
	}
	d.reply = func(*projections.View) bus.Observed { return observed }
	return d, nil
}

func endedTurns(events []bus.Event) (ended []bus.Turn) {
	for _, event := range events {
		if event.Type == bus.TurnClosed {
			ended = append(ended, *event.Turn)
		}
	}
	return ended
}

// announce gives their own events to the receipts that came with a message.
func announce(s situation, _ bus.None) (decision[bus.None], error) {
	return decision[bus.None]{events: delivery.Announce(s.View)}, nil
}

// recordApproval logs that a request waits for the owner, or no longer does.
func recordApproval(s situation, cmd bus.ApprovalReport) (d decision[bus.None], err error) {
	event := bus.Event{Type: bus.ApprovalRaised, Mailbox: cmd.Approval.Mailbox, Approval: &cmd.Approval}
	if cmd.Closed {
		event.Type, event.Approval.Request = bus.ApprovalClosed, nil
	}
	d.events = []bus.Event{event}
	if b, _ := s.Mailbox(event.Mailbox); !cmd.Closed && b.Approvals == 0 {
		d.events = append(d.events, delivery.TellParent(s.world(), b, cmd.Approval)...)
	}
	return d, nil
}
