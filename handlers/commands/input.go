package commands

import (
	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// maxInputs bounds the inputs that wait for one agent.
const maxInputs = 256

// recordInput stores a person's own words for a hosted agent, once for each id.
func recordInput(s situation, cmd bus.Input) (d decision[bus.None], err error) {
	to, err := s.Resolve(cmd.Name)
	if err != nil {
		return d, err
	}
	if first, found := s.Mail(cmd.ID); found {
		if first.Kind != bus.PersonInput || first.ToMailbox != to.ID || s.Whole(first).Body != cmd.Text {
			err = bus.Errorf(bus.Invalid, "the id %q was used for another input; use a new one", cmd.ID)
		}
		return d, err
	}
	switch {
	case cmd.Mode != bus.Wake && cmd.Mode != bus.Queue && cmd.Mode != bus.AfterTurn:
		return d, bus.Errorf(bus.Invalid, "an input's mode is queue or after_turn, not %q", cmd.Mode)
	case s.Count(projections.Inputs(to.ID)) > maxInputs:
		return d, bus.Errorf(bus.Busy, "%d inputs wait for this agent already", maxInputs)
	}
	owner, _ := s.Mailbox(s.Machine().Owner)
	m := delivery.Compose(s.View, s.now, owner, to, projections.Mail{})
	m.ID, m.Kind, m.Body, m.Images, m.Mode = cmd.ID, bus.PersonInput, cmd.Text, cmd.Images, cmd.Mode
	d.events = []bus.Event{delivery.StoredEvent(m, nil)}
	return d, bus.CheckLine("input's id", cmd.ID, bus.MaxKey)
}

// withdrawInput fails a person's input that no session can have, or gives up one whose work a pause has cut short.
func withdrawInput(s situation, cmd bus.Interrupt) (d decision[bus.Interrupted], err error) {
	b, err := s.Resolve(cmd.Name)
	input, _ := s.Mail(cmd.Input)
	if err != nil || input.Kind != bus.PersonInput || input.ToMailbox != b.ID {
		return d, err
	}
	if _, tried := b.Delivery.Carrying(input.ID); input.State == bus.Stored && !tried {
		d.events = []bus.Event{delivery.ReceiptEvent(input, bus.Receipt{State: bus.MailFailed, Reason: "it was cancelled before its turn", Cancelled: true})}
	} else {
		d.events = delivery.WithdrawPaused(s.world(), input)
	}
	d.reply = always(bus.Interrupted{Interrupted: len(d.events) > 0})
	return d, nil
}
