package projections

import "supercode/bus"

// Unsettled gives the ids of the mail to a machine of which more is expected: it is unread, held, or an ask without an answer.
func (v *View) Unsettled(machine string) (ids []string) {
	link, _ := v.Link(machine)
	for _, mailbox := range v.StandIns(machine) {
		for _, list := range []List{Unread(mailbox), Held(mailbox), Asked(mailbox)} {
			for _, id := range v.IDs(list, link.Began) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Audit tells a machine what has become of the first of those messages of its own: as many as fit in a frame.
func (v *View) Audit(machine string, ids []string) (audit bus.Audit) {
	// The outbox tells these step by step, and their present state would overtake it.
	owed := map[string]bool{}
	for _, id := range v.IDs(returning(machine), 0) {
		owed[id] = true
	}
	for room := bus.PageBytes; audit.Checked < min(len(ids), MaxItems) && room > 0; audit.Checked++ {
		id := ids[audit.Checked]
		m, found := v.Mail(id)
		if !found || m.FromMachine != machine {
			audit.Missing = append(audit.Missing, id)
			continue
		}
		if !owed[id] && m.State != bus.Stored {
			receipt := bus.Receipt{ID: id, State: m.State, At: m.Last().At, Reason: m.Last().Reason, Far: v.Position()}
			if m.State == bus.Answered {
				receipt.State = bus.Delivered
			}
			audit.Items, room = append(audit.Items, bus.Item{Receipt: &receipt}), room-len(receipt.Reason)
		}
		// An answer that is still unread is in this machine's own audit.
		answer, _ := v.Mail(m.AnswerID)
		if m.Ask && answer.ToMachine == machine && (answer.State == bus.Delivered || answer.State == bus.Answered) {
			audit.Items, room = append(audit.Items, bus.Item{Letter: v.letter(answer)}), room-answer.Size
		}
	}
	return audit
}
