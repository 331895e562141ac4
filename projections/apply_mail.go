package projections

import (
	"cmp"
	"slices"
	"time"

	"supercode/bus"
)

func (tx *Tx) applyMail(seq uint64, event bus.Event) {
	switch event.Type {
	case bus.MailStored, bus.InputStored:
		tx.storeMail(seq, event)
	case bus.MailProgress:
		tx.changeMail(event.Note.Ask, func(ask *Mail) {
			save(tx, notePrefix(ask.Seq).at(uint64(ask.Notes)), event.Note)
			ask.Notes++
		})
	default:
		receipt := *event.Receipt
		receipt.At = event.At
		tx.changeMail(receipt.ID, func(m *Mail) {
			if i := slices.Index(m.Unannounced, receipt.State); i >= 0 {
				m.Unannounced = slices.Delete(slices.Clone(m.Unannounced), i, i+1)
			} else {
				m.note(receipt)
				tx.noteOnMailbox(m, receipt, event.Format)
			}
			tx.returnReceipt(seq, m, receipt)
		})
	}
}

func (tx *Tx) storeMail(seq uint64, event bus.Event) {
	m := Mail{Message: *event.Message, Seq: seq, Size: len(event.Message.Body)}
	tx.set(bodyKey(seq), []byte(m.Body))
	m.Body = ""
	if event.Receipt != nil {
		first := *event.Receipt
		first.At = event.At
		m.note(first)
		if first.State == bus.Held {
			m.Unannounced = []bus.State{bus.Held}
		}
	}
	tx.saveMail(m, nil)
	answersAsk := false
	if m.InReplyTo != "" {
		tx.changeMail(m.InReplyTo, func(parent *Mail) {
			answersAsk = m.Answers && parent.Ask
			parent.noteReply(m.Message, event.At)
		})
	}
	if m.Kind.IsInput() {
		return
	}
	tx.keepStandIns(m.Message)
	if m.Thread != m.ID {
		tx.set(threadPrefix(m.Thread).at(seq), []byte(m.ID))
	}
	if m.Key != "" {
		tx.set(sendKey(m.FromMailbox, m.Key), []byte(m.ID))
	}
	switch {
	case m.Hops == 0 || m.Kind != bus.Written || m.State == bus.Held || answersAsk:
	case m.Ask:
		tx.spend(m.Root)
	default:
		tx.set(ratePrefix(m.FromMailbox, m.ToMailbox).at(uint64(event.At.UnixNano())).at(seq), nil)
	}
}

// noteReply takes in a message that refers to m. One event stores an answer and settles its question, so no crash can come between them.
func (m *Mail) noteReply(reply bus.Message, at time.Time) {
	imply := func(receipt bus.Receipt) {
		receipt.ID, receipt.At = m.ID, at
		m.Receipts, m.Unannounced = append(m.Receipts, receipt), append(m.Unannounced, receipt.State)
	}
	switch {
	case reply.Prompt == bus.AnswerPrompt:
		m.Reminders++
	case reply.Prompt == bus.CheckPrompt:
		m.CheckedIn = true
	case !reply.Answers:
		m.FollowedUp = m.FollowedUp || reply.Kind == bus.TurnText
	case reply.Kind == bus.Notice:
		m.AnswerID, m.State = reply.ID, bus.MailFailed
	default:
		// Whoever answers has read it, even if the proof is still on its way.
		if m.State.Unread() && reply.FromMailbox == m.ToMailbox {
			imply(bus.Receipt{State: bus.Delivered})
		}
		imply(bus.Receipt{State: bus.Answered, Answer: reply.ID})
		m.AnswerID, m.State = reply.ID, bus.Answered
	}
}

// note moves a message on by one receipt.
func (m *Mail) note(receipt bus.Receipt) {
	m.Receipts, m.State = append(m.Receipts, receipt), receipt.State
	m.Far, m.To, m.Session = max(m.Far, receipt.Far), cmp.Or(receipt.To, m.To), cmp.Or(receipt.Session, m.Session)
	m.Released = m.Released || receipt.Released
	if receipt.Retried {
		m.AnswerID, m.TurnError, m.Reminders = "", "", 0
	}
	switch receipt.State {
	case bus.Delivered:
		m.Turn, m.InOpenTurn = receipt.Turn, receipt.Turn != "" && receipt.Door == bus.RuntimeDoor
	case bus.Waiting:
		m.State, m.Turn, m.InOpenTurn, m.Session = bus.Stored, "", false, ""
		m.Taken, m.Forgotten = time.Time{}, false
	}
}

// noteOnMailbox keeps what a receipt says about its recipient.
func (tx *Tx) noteOnMailbox(m *Mail, receipt bus.Receipt, format int) {
	switch {
	case receipt.Released || receipt.Retried:
		tx.changeMailbox(m.ToMailbox, func(b *Mailbox) { b.Session.Halted, b.Delivery.Backoff = 0, bus.Backoff{} })
	case receipt.Overflow:
		tx.changeMailbox(m.ToMailbox, func(b *Mailbox) { b.Full = true })
	case receipt.State == bus.Delivered && receipt.Door == bus.RuntimeDoor:
		tx.noteUnsaved(m, receipt.At)
	case receipt.State == bus.MailFailed && format > 1 && m.Kind == bus.Written && !receipt.Cancelled && receipt.Turn == "":
		// A failed turn is one setback for all its mail.
		tx.saveSetback(bus.Setback{Kind: bus.FailedProblem, ID: m.ID, Mailbox: m.ToMailbox, At: receipt.At, Reason: receipt.Reason, Mail: []string{m.ID}})
	}
}

func (tx *Tx) noteUnsaved(m *Mail, at time.Time) {
	b, _ := tx.Mailbox(m.ToMailbox)
	m.Taken, m.Offset, m.Forgotten = at, b.Session.Offset, false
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
	tx.changeAll(ids, edit)
}

func (tx *Tx) changeAll(ids []string, edit func(*Mail)) {
	for _, id := range ids {
		tx.changeMail(id, edit)
	}
}
