package commands

import (
	"cmp"
	"strings"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// sent is a stored message's progress, and whether its sender has anything to wait for.
type sent struct {
	progress bus.Progress
	settled  bool
	// unsettled are the places in progress.Each of the messages to wait for.
	unsettled []int
}

// send stores a message. A repeated key or id returns the first message, so callers may retry.
func send(s situation, cmd bus.Send) (decision[sent], error) { return sendAmong(s, cmd, nil) }

// sendAmong is send, given the mailboxes that cmd.Repo stands for.
func sendAmong(s situation, cmd bus.Send, inRepo []string) (d decision[sent], err error) {
	from, err := s.Acting(s.caller, cmd.As)
	if err != nil {
		return d, err
	}
	if cmd.Progress {
		return reportProgress(s, from, cmd)
	}
	if from.ID != s.Machine().Owner || cmd.As != "" {
		cmd.Source = ""
	}
	if isSeveral(s, cmd) {
		return sendSeveral(s, from, cmd, inRepo)
	}
	id, events, err := post(s, from, cmd)
	return decision[sent]{events: events, reply: func(v *projections.View) sent {
		m, _ := v.Mail(id)
		status := delivery.StatusOf(v, m, cmd.Until)
		return sent{progress: status.Progress, settled: status.Settled}
	}}, err
}

// reportProgress notes a report on an open ask. It is no mail, and so wakes nobody.
func reportProgress(s situation, from projections.Mailbox, cmd bus.Send) (d decision[sent], err error) {
	if err := checkSend(cmd); err != nil {
		return d, err
	}
	ask, err := parentOf(s, cmd)
	switch {
	case err != nil:
		return d, err
	case !ask.Open() || ask.State == bus.Held:
		return d, bus.Errorf(bus.Invalid, "progress is a report on an open ask, and %s is none; send it as a plain reply", ask.ID)
	case ask.ToMailbox != from.ID:
		return d, bus.Errorf(bus.Forbidden, "%s was asked of %s, who alone can report on it", ask.ID, ask.ToName)
	}
	if last := s.Notes(ask, 1); cmd.ID == "" || len(last) == 0 || last[0].Key != cmd.ID {
		d.events = []bus.Event{delivery.NoteEvent(ask, cmd.Body, cmd.ID)}
	}
	d.reply = always(sent{settled: true, progress: bus.Progress{
		ID: ask.ID, To: ask.From, ToName: ask.FromName, State: bus.Stored, Outcome: bus.NotWoken, Reached: true,
		Reason: "it is noted as progress, and the ask still awaits its answer",
	}})
	return d, nil
}

// parentOf finds what cmd replies to. A reply to a prompt is one to the mail that the prompt is about, if there is any.
func parentOf(s situation, cmd bus.Send) (parent projections.Mail, err error) {
	if cmd.ReplyTo == "" {
		return parent, nil
	}
	if parent, err = s.FindMail(cmd.ReplyTo); parent.Kind != bus.Prompt {
		return parent, err
	}
	if about, found := s.Mail(parent.InReplyTo); found {
		return about, nil
	}
	if cmd.To == "" {
		return parent, bus.Errorf(bus.Invalid, "%s is a notice from supercode, which takes no replies", parent.ID)
	}
	return projections.Mail{}, nil
}

// post gives the id of the message that cmd asks for, and the events that store it if it is new.
func post(s situation, from projections.Mailbox, cmd bus.Send) (string, []bus.Event, error) {
	if err := checkSend(cmd); err != nil {
		return "", nil, err
	}
	if first, found := earlier(s, from, cmd); found {
		if !repeats(s, first, from, cmd) {
			return "", nil, errKeyReused(cmd, first)
		}
		return first.ID, nil, nil
	}
	parent, err := parentOf(s, cmd)
	if err != nil {
		return "", nil, err
	}
	to, err := recipient(s, from, cmd.To, parent)
	if err != nil {
		return "", nil, err
	}
	event, err := compose(s, from, to, parent, cmd)
	if err != nil {
		return "", nil, err
	}
	return event.Message.ID, []bus.Event{event}, nil
}

func errKeyReused(cmd bus.Send, first projections.Mail) error {
	return bus.Errorf(bus.Invalid, "the key %q was used for %s, which has other content; use a new key", cmp.Or(cmd.Key, cmd.ID), first.ID)
}

// compose gives the event that stores cmd for one recipient.
func compose(s situation, from, to projections.Mailbox, parent projections.Mail, cmd bus.Send) (bus.Event, error) {
	if cmd.Ask && to.ID == from.ID && !from.Plain() {
		return bus.Event{}, bus.Errorf(bus.Invalid, "%s is you: a session cannot wait for its own answer", to.Name())
	}

	if cmd.Interrupt {
		if err := checkInterrupt(s, from, to); err != nil {
			return bus.Event{}, err
		}
	}
	m := delivery.Compose(s.View, s.now, from, to, parent)
	m.ID = cmp.Or(cmd.ID, m.ID)
	m.Thread = cmp.Or(parent.Thread, m.ID)
	m.Subject, m.Body, m.Key, m.Mode, m.Ask, m.Source = cmd.Subject, cmd.Body, cmd.Key, modeOf(cmd), cmd.Ask, cmd.Source
	origin := delivery.OriginOf(s.View, from, to, parent)
	m.Tasks, m.Root, m.Hops, m.Answers = origin.Tasks, origin.Root, origin.Hops, answers(s, from, to, parent)
	return delivery.StoredEvent(m, guard(s, from, to, m, parent)), nil
}

func checkInterrupt(s situation, from, to projections.Mailbox) error {
	if err := s.may(from, authority.Manage, authority.Target{Mailbox: to}); err != nil {
		return err
	}
	if !to.Hosted() || to.Outside() {
		return bus.Errorf(bus.Unsupported, "only a hosted agent's turn can be interrupted, and supercode does not run %s; send it without --interrupt", to.Name())
	}
	return nil
}

func checkSend(cmd bus.Send) error {
	switch {
	case cmd.To == "" && cmd.ReplyTo == "" && cmd.Repo == "" && !cmd.Workers:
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
	case cmd.Interrupt:
		return bus.Interrupting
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
	parent, _ := parentOf(s, cmd)
	body := s.Whole(first).Body
	sameText := body == bus.Erased || wasText(first.Subject, cmd.Subject) && wasText(body, cmd.Body)
	return sender.ID == from.ID && (cmd.To == "" || sameRecipient(s, first, cmd.To)) &&
		parent.ID == first.InReplyTo && (parent.ID != "" || cmd.ReplyTo == "") &&
		cmd.Ask == first.Ask && sameText
}

// wasText allows for parts that were erased since, or a script that repeats its send would be told to send them anew.
func wasText(stored, text string) bool {
	parts := strings.Split(stored, bus.Erased)
	return stored == text || len(parts) > 1 && strings.HasPrefix(text, parts[0]) && strings.HasSuffix(text, parts[len(parts)-1])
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
