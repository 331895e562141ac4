package projections

import (
	"cmp"

	"supercode/bus"
)

func (tx *Tx) applyMail(seq uint64, event bus.Event) {
	if event.Type == bus.MailStored {
		tx.storeMail(seq, event)
		return
	}
	receipt := *event.Receipt
	receipt.At = event.At
	tx.changeMail(receipt.ID, func(m *Mail) {
		m.note(receipt)
		if receipt.Fault {
			m.Tried = seq
		}
		tx.noteOnMailbox(m, receipt)
		tx.returnReceipt(seq, m, receipt)
	})
	if receipt.State == bus.Delivered && receipt.Door == bus.RuntimeDoor {
		tx.noteUnsaved(seq, event.Mailbox, receipt)
	}
}

func (tx *Tx) storeMail(seq uint64, event bus.Event) {
	m := Mail{Message: *event.Message, Seq: seq, Size: len(event.Message.Body)}
	tx.set(bodyKey(seq), []byte(m.Body))
	m.Body = ""
	if event.Receipt != nil {
		hold := *event.Receipt
		hold.At = event.At
		m.note(hold)
	}
	tx.saveMail(m, nil)
	tx.keepStandIns(m.Message)
	if m.Thread != m.ID {
		tx.set(threadPrefix(m.Thread).at(seq), []byte(m.ID))
	}
	if m.Key != "" {
		tx.set(sendKey(m.FromMailbox, m.Key), []byte(m.ID))
	}
	if m.Hops > 0 && m.Kind == bus.Written && m.State != bus.Held {
		tx.set(ratePrefix(m.FromMailbox, m.ToMailbox).at(uint64(event.At.UnixNano())).at(seq), nil)
	}
	// One event stores an answer and settles its question, so no crash can come between them.
	if m.Answers {
		tx.changeMail(m.InReplyTo, func(settled *Mail) {
			settled.AnswerID, settled.State = m.ID, bus.Answered
			if m.Kind == bus.Notice {
				settled.State = bus.MailFailed
			}
		})
	}
}

// note moves a message on by one receipt.
func (m *Mail) note(receipt bus.Receipt) {
	// A hold from the start comes twice: with the message, then as an event for subscribers.
	if receipt.State == bus.Held && m.State == bus.Held && len(m.Receipts) > 0 {
		return
	}
	m.Receipts = append(m.Receipts, receipt)
	m.Far, m.To = max(m.Far, receipt.Far), cmp.Or(receipt.To, m.To)
	if receipt.State == bus.Delivered {
		m.Turn, m.InOpenTurn = receipt.Turn, receipt.Turn != "" && receipt.Door == bus.RuntimeDoor
	}
	if receipt.State != bus.Waiting {
		m.State = receipt.State
		return
	}
	m.State, m.Turn, m.InOpenTurn = bus.Stored, "", false
	if receipt.Fault {
		m.Faults++
	}
	if receipt.Released {
		m.Faults, m.Released = 0, true
	}
}

// noteOnMailbox keeps what a receipt says about the recipient's turn.
func (tx *Tx) noteOnMailbox(m *Mail, receipt bus.Receipt) {
	switch {
	case receipt.Released:
		if b, _ := tx.Mailbox(m.ToMailbox); b.Session.Halted != 0 {
			b.Session.Halted = 0
			tx.saveMailbox(b)
		}
	case receipt.Overflow:
		tx.changeMailbox(m.ToMailbox, func(b *Mailbox) { b.Full = true })
	case receipt.State == bus.Handed || receipt.State == bus.Delivered:
		b, found := tx.Mailbox(m.ToMailbox)
		hops := m.Hops
		if m.Released {
			hops = 0
		}
		// Mail that the owner released is a person's input, so the count starts again there too.
		if found && !b.Plain() && b.Remote == nil && (b.Rested || m.Released || hops > b.Hops) {
			b.Hops, b.Rested = hops, false
			tx.saveMailbox(b)
		}
	}
}

// changeMail edits a message and keeps the lists in step. The message may be
// missing from a log whose owner chose to go on without some events.
func (tx *Tx) changeMail(id string, edit func(*Mail)) {
	m, found := tx.Mail(id)
	if !found {
		return
	}
	before := m.lists()
	edit(&m)
	tx.saveMail(m, before)
}

// changeEach edits every message of a list, which the edits may shorten.
func (tx *Tx) changeEach(l List, edit func(*Mail)) {
	var ids []string
	for _, id := range tx.IDs(l, 0) {
		ids = append(ids, id)
	}
	for _, id := range ids {
		tx.changeMail(id, edit)
	}
}
