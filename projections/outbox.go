package projections

import (
	"iter"

	"supercode/bus"
)

// MaxItems is the most letters and receipts that cross a link at once.
const MaxItems = 500

// Outbox gives the oldest of what a machine is owed, in the order of the log, so that
// no reply overtakes a receipt. It is empty unless the link is up: see MayHaveCrossed.
func (v *View) Outbox(machine string) []bus.Item {
	if v.Count(Outbound(machine)) == 0 && v.Count(returning(machine)) == 0 {
		return nil
	}
	if link, _ := v.Link(machine); link.State != bus.Up {
		return nil
	}
	nextLetter, stopLetters := iter.Pull2(v.IDs(Outbound(machine), 0))
	defer stopLetters()
	nextReceipt, stopReceipts := iter.Pull2(v.IDs(returning(machine), 0))
	defer stopReceipts()
	letterAt, id, letters := nextLetter()
	receiptAt, _, receipts := nextReceipt()

	var items []bus.Item
	for room := bus.PageBytes; (letters || receipts) && len(items) < MaxItems && room > 0; {
		if letters && (!receipts || letterAt < receiptAt) {
			m, _ := v.Mail(id)
			items, room = append(items, bus.Item{Letter: v.letter(m)}), room-m.Size
			letterAt, id, letters = nextLetter()
			continue
		}
		receipt, _ := load[bus.Receipt](v, returningKey(receiptAt))
		items, room = append(items, bus.Item{Receipt: &receipt}), room-len(receipt.Reason)
		receiptAt, _, receipts = nextReceipt()
	}
	return items
}

func (v *View) letter(m Mail) *bus.Letter {
	letter := &bus.Letter{
		ID: m.ID, From: bus.PartyAt(m.From), To: bus.PartyAt(m.To), Subject: m.Subject, Body: v.Whole(m).Body,
		Thread: m.Thread, InReplyTo: m.InReplyTo, CreatedAt: m.CreatedAt,
		Mode: m.Mode, Kind: m.Kind, Ask: m.Ask, Answers: m.Answers, Hops: m.Hops, Vouched: m.Vouched,
	}
	letter.From.Name = m.FromName
	if m.Released {
		// The owner's release is a person's input, so the count starts again.
		letter.Hops = 0
	}
	return letter
}

// returnReceipt queues the receipt at seq for the machine that sent m. An answer says for itself that it is one.
func (tx *Tx) returnReceipt(seq uint64, m *Mail, receipt bus.Receipt) {
	if m.FromMachine == "" || receipt.State == bus.Answered {
		return
	}
	if _, linked := tx.Link(m.FromMachine); linked {
		changes := listChanges{}
		changes.enlist(tx, returning(m.FromMachine), seq, m.ID)
		changes.writeHeads(tx)
		save(tx, returningKey(seq), bus.Receipt{ID: m.ID, State: receipt.State, At: receipt.At, Reason: receipt.Reason, Far: seq})
	}
}

func (tx *Tx) dropReturning(machine string, through uint64) {
	l := returning(machine)
	h := tx.head(l)
	for seq := range tx.IDs(l, 0) {
		h.first = seq
		if seq > through {
			break
		}
		h.count--
		tx.remove(l.rows.at(seq))
		tx.remove(returningKey(seq))
	}
	tx.setHead(l, h)
}
