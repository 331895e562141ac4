package delivery

import (
	"time"

	"supercode/bus"
	"supercode/projections"
)

// System is supercode itself, as a party to mail.
func System() projections.Mailbox {
	return projections.Mailbox{ID: projections.SystemMailbox, Agent: &bus.Agent{Name: projections.SystemMailbox}}
}

// Compose begins a message, with a new id, in parent's thread.
func Compose(v *projections.View, now time.Time, from, to projections.Mailbox, parent projections.Mail) bus.Message {
	m := bus.Message{
		ID: bus.NewMessageID(), CreatedAt: now, State: bus.Stored, Thread: parent.Thread, InReplyTo: parent.ID,
		From: v.Address(from), FromName: from.Name(), FromMailbox: from.ID,
		To: v.Address(to), ToName: to.Name(), ToMailbox: to.ID,
	}
	if to.Remote == nil {
		return m
	}
	m.ToMachine, m.Vouched = to.Remote.Machine, from.Plain() || from.Freedom() == bus.Free
	// A reply goes to the very address of the other party, whoever has that name by now.
	switch to.ID {
	case parent.FromMailbox:
		m.To = parent.From
	case parent.ToMailbox:
		m.To = parent.To
	}
	return m
}

// StoredEvent stores m. A hold is in the same event, so no crash can leave held mail free.
func StoredEvent(m bus.Message, hold *bus.Receipt) bus.Event {
	stored := bus.Event{Type: bus.MailStored, Mailbox: m.ToMailbox, Message: &m, Receipt: hold}
	if m.Kind.IsInput() {
		stored.Type = bus.InputStored
	}
	if hold != nil {
		m.State, hold.ID = hold.State, m.ID
	}
	return stored
}

// ReceiptEvent logs a receipt of m's.
func ReceiptEvent(m projections.Mail, receipt bus.Receipt) bus.Event {
	receipt.ID = m.ID
	event := bus.Event{Type: bus.MailEvent(receipt.State), Mailbox: m.ToMailbox, Receipt: &receipt}
	if m.Kind.IsInput() {
		event.Type = bus.InputEvent(receipt.State)
	}
	return event
}

// NoteEvent logs a report on an ask.
func NoteEvent(ask projections.Mail, text, key string) bus.Event {
	return bus.Event{Type: bus.MailProgress, Mailbox: ask.ToMailbox, Note: &bus.Note{Ask: ask.ID, Text: bus.Clip(text, bus.MaxShownBody), Key: key}}
}
