package delivery

import (
	"slices"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/projections"
)

// batch is what is due to a session now.
type batch struct {
	deliveries, repeats []string
	mode                bus.Mode
	// overflow is the first message that did not fit, and more counts it and those after it.
	overflow projections.Mail
	more     int
}

// due gives the next batch for a live session. An input goes alone, and ahead of mail.
func (m *machine) due() batch {
	if shut(m.box).reason != "" {
		return batch{}
	}
	paused := m.state.Pause.Kind != ""
	if input, found := m.nextInput(); found {
		mayJoin := input.Mode != bus.AfterTurn || !m.occupied()
		if mayJoin && (input.Kind == bus.PersonInput || !paused || m.tryDue()) {
			return batch{deliveries: []string{input.ID}, mode: input.Mode}
		}
	}
	if m.cut() || closed(m.box).reason != "" || paused && (m.state.Pause.Unfinished || m.occupied() || !m.tryDue()) {
		return batch{}
	}
	room := bus.MaxShownBatch
	repeats := m.dueRepeats(&room)
	b := m.dueMail(room)
	switch {
	case len(b.deliveries) == 0 && m.box.State().InTurn() && b.overflow.ID == "":
		b.repeats, b.mode = repeats, bus.Queue
	case len(b.deliveries) > 0 && !m.isAlone(b.deliveries[0]):
		b.repeats = repeats
	}
	return b
}

func (m *machine) isAlone(id string) bool {
	mail, _ := m.view.Mail(id)
	return mail.Alone
}

// nextInput gives the input that is in no attempt and goes first: a prompt to carry on, or else the oldest that can join a running turn, or else the oldest.
func (m *machine) nextInput() (next projections.Mail, found bool) {
	for input := range m.view.Each(projections.Inputs(m.box.ID)) {
		_, tried := m.state.Carrying(input.ID)
		switch {
		case tried:
		case input.Prompt == bus.ContinuePrompt && m.cut(), input.Mode != bus.AfterTurn && m.occupied():
			return input, true
		case !found, next.Kind == bus.Prompt && input.Kind == bus.PersonInput && m.state.Pause.Kind != "":
			next, found = input, true
		}
	}
	return next, found
}

// dueRepeats takes from room the mail that the conversation has lost. That wakes nobody, and goes along with the next turn.
func (m *machine) dueRepeats(room *int) (repeats []string) {
	// Repeats may be why attempts fail, and each lot waits until the last has been read.
	if m.state.Backoff.Faults > 1 || slices.ContainsFunc(m.state.Attempts, func(a bus.Attempt) bool { return len(a.Repeats) > 0 }) {
		return nil
	}
	for mail := range m.view.Each(projections.Forgotten(m.box.ID)) {
		size := envelope.Size(mail.Message, mail.Size)
		if *room-size < bus.MaxShownBatch/2 {
			break
		}
		*room -= size
		repeats = append(repeats, mail.ID)
	}
	return repeats
}

// dueMail gives the mail that fits in room. A message that asks for a turn of its own shares it only with the queued mail before it.
func (m *machine) dueMail(room int) batch {
	running := m.busy()
	steerable := m.view.Count(projections.Owed(m.box.ID, bus.Wake)) + m.view.Count(projections.Owed(m.box.ID, bus.Queue))
	if m.occupied() && steerable == 0 || !running && !m.wakes() {
		return batch{}
	}
	b := batch{mode: bus.Queue}
	eligible := m.eligible()
	for mail := range m.view.Each(projections.Unread(m.box.ID)) {
		size := envelope.Size(mail.Message, mail.Size)
		if attempt, tried := m.state.Carrying(mail.ID); tried && running && attempt.State == bus.AttemptAccepted {
			room -= size
		}
		if !eligible(mail) {
			continue
		}
		ownTurn := mail.Mode == bus.AfterTurn || mail.Mode == bus.Interrupting
		if len(b.deliveries) > 0 && (mail.Alone || mail.Mode == bus.AfterTurn && b.mode == bus.Wake) {
			break
		}
		if room -= size; room < 0 {
			b.overflow, b.more = mail, steerable+m.view.Count(projections.Owed(m.box.ID, bus.AfterTurn))-len(b.deliveries)
			break
		}
		b.deliveries = append(b.deliveries, mail.ID)
		if mail.Mode == bus.Wake {
			b.mode = bus.Wake
		}
		if ownTurn {
			b.mode = bus.AfterTurn
		}
		if ownTurn || mail.Alone {
			break
		}
	}
	if running || b.mode != bus.Queue {
		return b
	}
	// Queued mail starts a turn only to make way for the waking mail behind it.
	if _, found := m.firstWaking(); !found || m.occupied() {
		return batch{}
	}
	b.mode = bus.Wake
	return b
}

// free reports whether a message is stored, in no attempt, claimed by no asker, and behind no obstacle of its own.
func (m *machine) free(mail projections.Mail) bool {
	if _, tried := m.state.Carrying(mail.ID); tried || mail.State != bus.Stored {
		return false
	}
	if mail.Answers && m.claimed(mail.InReplyTo) {
		m.reached(m.now.Add(claimRecheck))
		return false
	}
	return (mail.Mode != bus.Interrupting || !m.occupied()) && ownObstacle(m.view, m.box, mail).reason == ""
}

// firstWaking gives the free message that starts the next turn: one that interrupts, or else the oldest.
func (m *machine) firstWaking() (first projections.Mail, found bool) {
	for _, mode := range []bus.Mode{bus.Interrupting, bus.Wake, bus.AfterTurn} {
		for mail := range m.view.Each(projections.Owed(m.box.ID, mode)) {
			if found && (first.Mode == bus.Interrupting || mail.Seq > first.Seq) {
				break
			}
			if m.free(mail) {
				first, found = mail, true
				break
			}
			if mode == bus.AfterTurn && m.occupied() {
				break
			}
		}
	}
	return first, found
}

// eligible gives the test of whether a message, each taken in its turn, may be in the next batch.
func (m *machine) eligible() func(projections.Mail) bool {
	// A sender's later mail keeps its place behind any that was fetched, and may yet come back.
	behind := map[string]bool{}
	for _, a := range m.attempts(isFetching) {
		for _, mail := range m.deliveries(a) {
			behind[mail.FromMailbox] = true
		}
	}
	// A relay speaks for one sender, and mail that interrupts takes along only its own sender's.
	only, interrupts := "", false
	if m.box.Door() == bus.RelayDoor || m.view.Count(projections.Owed(m.box.ID, bus.Interrupting)) > 0 {
		first, _ := m.firstWaking()
		if interrupts = first.Mode == bus.Interrupting; interrupts || m.box.Door() == bus.RelayDoor && !m.busy() {
			only = first.FromMailbox
		}
	}
	return func(mail projections.Mail) bool {
		if behind[mail.FromMailbox] || only != "" && mail.FromMailbox != only || interrupts && mail.Mode == bus.AfterTurn || !m.free(mail) {
			return false
		}
		if m.box.Door() == bus.RelayDoor {
			only = mail.FromMailbox
		}
		return true
	}
}
