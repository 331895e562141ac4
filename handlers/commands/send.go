package commands

import (
	"cmp"
	"strings"

	"supercode/bus"
	"supercode/projections"
)

// sent is a stored message's progress, and whether its sender has anything to wait for.
type sent struct {
	progress bus.Progress
	settled  bool
}

// send stores a message. A repeated key or id returns the first message, so callers may retry.
func send(s situation, cmd bus.Send) (d decision[sent], err error) {
	from, err := s.Acting(s.caller, cmd.As)
	if err != nil {
		return d, err
	}
	id, events, err := post(s, from, cmd)
	return decision[sent]{events, func(v *projections.View) (result sent) {
		m, _ := v.Mail(id)
		result.progress, result.settled = v.Progress(m, cmd.Until)
		return result
	}}, err
}

// post gives the id of the message that cmd asks for, and the events that store it if it is new.
func post(s situation, from projections.Mailbox, cmd bus.Send) (string, []bus.Event, error) {
	if err := checkSend(cmd); err != nil {
		return "", nil, err
	}
	if first, found := earlier(s, from, cmd); found {
		if !repeats(s, first, from, cmd) {
			return "", nil, bus.Errorf(bus.Invalid, "the key %q was used for %s, which has other content; use a new key", cmp.Or(cmd.Key, cmd.ID), first.ID)
		}
		return first.ID, nil, nil
	}
	var parent projections.Mail
	if cmd.ReplyTo != "" {
		var err error
		if parent, err = s.FindMail(cmd.ReplyTo); err != nil {
			return "", nil, err
		}
	}
	to, err := recipient(s, from, cmd.To, parent)
	if err != nil {
		return "", nil, err
	}
	if cmd.Ask && to.ID == from.ID && !from.Plain() {
		return "", nil, bus.Errorf(bus.Invalid, "%s is you: a session cannot wait for its own answer", to.Name())
	}

	m := address(s, from, to, parent)
	m.ID = cmp.Or(cmd.ID, m.ID)
	m.Thread = cmp.Or(parent.Thread, m.ID)
	m.Subject, m.Body, m.Key, m.Mode, m.Ask = cmd.Subject, cmd.Body, cmd.Key, modeOf(cmd), cmd.Ask
	m.Hops, m.Answers = hops(s, from, parent), answers(s, from, to, parent)

	var events []bus.Event
	if m.Answers && parent.State.Unread() && from.ID == parent.ToMailbox {
		// Whoever answers has read it, even if the proof is still on its way.
		events = append(events, receiptEvent(parent, bus.Receipt{State: bus.Delivered}))
	}
	events = append(events, storeEvents(m, guard(s, from, to, m, parent))...)
	if m.Answers {
		events = append(events, receiptEvent(parent, bus.Receipt{State: bus.Answered, Answer: m.ID}))
	}
	return m.ID, events, nil
}

func checkSend(cmd bus.Send) error {
	switch {
	case cmd.To == "" && cmd.ReplyTo == "":
		return bus.Errorf(bus.Invalid, "name a recipient, or a message to reply to")
	case cmd.ID != "" && !bus.IsMessageID(cmd.ID):
		return bus.Errorf(bus.Invalid, "an id is m- and 24 hex digits")
	case cmd.ID != "" && (strings.Contains(cmd.Body, cmd.ID) || strings.Contains(cmd.Subject, cmd.ID)):
		return bus.Errorf(bus.Invalid, "a message cannot contain its own id, which closes its envelope")
	}
	return cmp.Or(cmd.CheckOptions(), bus.CheckBody(cmd.Body))
}

func modeOf(cmd bus.Send) bus.Mode {
	switch {
	case cmd.Queue:
		return bus.Queue
	case cmd.AfterTurn:
		return bus.AfterTurn
	}
	return bus.Wake
}

// earlier finds the message that has cmd's key or id.
func earlier(s situation, from projections.Mailbox, cmd bus.Send) (projections.Mail, bool) {
	if cmd.Key != "" {
		if first, found := s.Keyed(from.ID, cmd.Key); found {
			return first, true
		}
	}
	if cmd.ID == "" {
		return projections.Mail{}, false
	}
	return s.Mail(cmd.ID)
}

// repeats reports whether cmd asks for the very message that first is.
func repeats(s situation, first projections.Mail, from projections.Mailbox, cmd bus.Send) bool {
	sender, _ := s.Mailbox(first.FromMailbox)
	parent, _ := bus.ParseMessageID(cmd.ReplyTo)
	return sender.ID == from.ID && (cmd.To == "" || sameRecipient(s, first, cmd.To)) &&
		parent == first.InReplyTo && (parent != "" || cmd.ReplyTo == "") &&
		cmd.Subject == first.Subject && cmd.Ask == first.Ask && cmd.Body == s.Whole(first).Body
}

// sameRecipient allows for a recipient that has been renamed or deleted since first was sent.
func sameRecipient(s situation, first projections.Mail, typed string) bool {
	if to, err := s.Recipient(typed); err == nil && to.ID == first.ToMailbox {
		return true
	}
	to, _ := bus.ParseAddress(typed)
	if to.Machine == s.Machine().Name && to.Name != "" {
		to.Machine = ""
	}
	return to.String() == first.To || projections.SameName(to.String(), first.ToName)
}

// recipient resolves typed, or else finds the other party to parent.
func recipient(s situation, from projections.Mailbox, typed string, parent projections.Mail) (projections.Mailbox, error) {
	if typed != "" {
		return s.Recipient(typed)
	}
	to, found := s.Mailbox(parent.FromMailbox)
	if to.ID == from.ID {
		to, found = s.Mailbox(parent.ToMailbox)
	}
	switch {
	case !found:
		return to, bus.Errorf(bus.Invalid, "%s is a notice from supercode, which takes no replies", parent.ID)
	case to.Deleted:
		return to, bus.Errorf(bus.NotFound, "%s was deleted, so the reply has nowhere to go", to.Name())
	case to.Remote != nil:
		_, err := s.FindLink(to.Remote.Machine)
		return to, err
	}
	return to, nil
}

// answers reports whether a message from one to the other is the first answer
// to parent. The owner may answer for a plain mailbox, or for a session that has had its chance.
func answers(s situation, from, to projections.Mailbox, parent projections.Mail) bool {
	if parent.ID == "" || !parent.State.Unread() && parent.State != bus.Delivered {
		return false
	}
	if asker, _ := s.Mailbox(parent.FromMailbox); asker.ID != to.ID {
		return false
	}
	asked, _ := s.Mailbox(parent.ToMailbox)
	return from.ID == asked.ID || from.ID == s.Machine().Owner && parent.Ask && (asked.Plain() || parent.State == bus.Delivered)
}

// address begins a message, with a new id, in parent's thread.
func address(s situation, from, to projections.Mailbox, parent projections.Mail) bus.Message {
	m := bus.Message{
		ID: bus.NewMessageID(), CreatedAt: s.now, State: bus.Stored, Thread: parent.Thread, InReplyTo: parent.ID,
		From: s.Address(from), FromName: from.Name(), FromMailbox: from.ID,
		To: s.Address(to), ToName: to.Name(), ToMailbox: to.ID,
	}
	if to.Remote != nil {
		addressAbroad(&m, from, to, parent)
	}
	return m
}

// storeEvents stores m. A hold is in the same event, so no crash can leave held mail free.
func storeEvents(m bus.Message, hold *bus.Receipt) []bus.Event {
	stored := bus.Event{Type: bus.MailStored, Mailbox: m.ToMailbox, Message: &m}
	if hold == nil {
		return []bus.Event{stored}
	}
	m.State = bus.Held
	held := receiptEvent(projections.Mail{Message: m}, *hold)
	stored.Receipt = held.Receipt
	return []bus.Event{stored, held}
}

func receiptEvent(m projections.Mail, receipt bus.Receipt) bus.Event {
	receipt.ID = m.ID
	return bus.Event{Type: bus.MailEvent(receipt.State), Mailbox: m.ToMailbox, Receipt: &receipt}
}
