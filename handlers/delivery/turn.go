package delivery

import (
	"cmp"
	"slices"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// saveLag is how long a harness and its disk may take to save what a finished turn has read.
const saveLag = time.Minute

// cut reports whether the open turn is one that a runtime's end cut short, and that has yet to be resumed.
func (m *machine) cut() bool { return isCut(m.box) }

func isCut(b projections.Mailbox) bool {
	return b.Turn != nil && b.Session.Door == bus.RuntimeDoor && !b.Session.State.InTurn()
}

func (m *machine) turnBegan(o bus.Observation) {
	turn := *o.Turn
	resumed := m.box.Turn != nil && m.box.Turn.ID == turn.ID
	if m.box.Turn != nil && !resumed {
		m.endTurn(bus.Turn{Status: bus.TurnInterrupted, Error: "the session has left the turn that took it"}, time.Time{})
	}
	turn.Continues = resumed || m.state.Pause.Unfinished || m.box.Handover.Unfinished
	m.openTurn(turn)
	for _, a := range m.keptByTerminal() {
		if !a.Passed {
			a.Passed = true
			m.move(a, a.State)
		}
	}
}

// keptByTerminal gives what a terminal accepted before the observation, and has not taken. It never says what it discards.
func (m *machine) keptByTerminal() []bus.Attempt {
	return m.attempts(func(a bus.Attempt) bool {
		return a.State == bus.AttemptAccepted && a.Kind == bus.InputAttempt && a.Door != bus.RuntimeDoor && a.Began.Before(m.at)
	})
}

func (m *machine) openTurn(turn bus.Turn) bus.Turn {
	turn.ID = cmp.Or(turn.ID, "t-"+bus.RandomHex(12))
	m.emit(bus.Event{Type: bus.TurnOpened, Turn: &turn})
	return turn
}

// runningTurn gives the open turn. One whose beginning nobody saw was begun by somebody else.
func (m *machine) runningTurn() bus.Turn {
	if m.box.Turn == nil {
		m.box.Turn = new(m.openTurn(bus.Turn{ByPerson: true}))
		m.state.Causes, m.state.Heard = nil, false
	}
	return *m.box.Turn
}

func (m *machine) inputEntered(o bus.Observation) {
	turn := m.runningTurn()
	ours := m.named(o)
	for _, a := range ours {
		if a.State != bus.AttemptEntered {
			m.enter(a)
		}
	}
	switch strays := m.enterStrays(o.Mail); {
	case len(ours) > 0 || strays || o.Continues:
	case o.Work != nil:
		m.workAnnounced(o.Work.ID)
	default:
		m.fact.Causes = append(m.fact.Causes, bus.Cause{Person: true, Root: turn.ID})
	}
	for i := range m.fact.Causes {
		m.fact.Causes[i].Unread = true
	}
}

func (m *machine) enter(a bus.Attempt) {
	m.receipts(a, bus.Receipt{State: bus.Handed, Outcome: a.Outcome})
	a.Reason, a.Session = "", m.box.Session.ID
	m.move(a, bus.AttemptEntered)
}

// enterStrays takes in mail that the conversation holds although no open attempt has it, and reports whether there was any.
func (m *machine) enterStrays(ids []string) bool {
	strays := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		mail, _ := m.view.Mail(id)
		_, tried := m.state.Carrying(id)
		return tried || mail.ToMailbox != m.box.ID || !mail.State.Unread()
	})
	if len(strays) > 0 {
		m.enter(m.newAttempt(bus.InputAttempt, strays))
	}
	return len(strays) > 0
}

// modelHeard delivers all that has entered the conversation, and makes it a cause of the turn.
func (m *machine) modelHeard(bus.Observation) {
	if _, compacting := m.state.Find(isCompaction); compacting {
		return
	}
	turn := m.runningTurn()
	first := !m.state.Heard
	// An ask's turn was counted when it was stored, and a person's own mail is not something that it caused.
	counted := false
	for _, a := range m.attempts(inState(bus.AttemptEntered)) {
		for _, mail := range m.deliveries(a) {
			m.ledger.Record(mail, bus.Receipt{State: bus.Delivered, Door: a.Door, Turn: turn.ID, Session: m.box.Session.ID})
			if mail.Kind != bus.Prompt || mail.InReplyTo != "" {
				m.fact.Causes = append(m.fact.Causes, causeOf(m.view, mail, !first))
			}
			counted = counted || mail.Ask || mail.Root == "" && mail.InReplyTo == ""
		}
		m.fact.Repeated = append(m.fact.Repeated, a.Repeats...)
		m.move(a, bus.AttemptClosed)
	}
	m.giveBackFetches()
	if m.state.Pause.Kind != "" {
		m.fact.Pause = &bus.Paused{}
	}
	if m.state.Backoff.Faults > 0 && len(m.ledger.Events) > 0 {
		m.fact.Backoff = &bus.Backoff{}
	}
	m.fact.Heard = first || slices.ContainsFunc(m.state.Causes, func(c bus.Cause) bool { return c.Unread })
	if !first {
		return
	}
	causes := slices.Concat(m.state.Causes, m.fact.Causes)
	switch {
	case len(causes) == 0 || turn.ByPerson && !slices.ContainsFunc(causes, func(c bus.Cause) bool { return c.Person }):
		m.fact.Causes = append(m.fact.Causes, bus.Cause{Person: true, Root: turn.ID})
	case !counted && !causes[0].Person:
		m.fact.Spent = causes[0].Root
	}
}

func (m *machine) stalled(o bus.Observation) {
	switch {
	case o.Kind == bus.SawSilence && m.box.Turn != nil && m.state.Stall.Since.IsZero():
		m.fact.Stall = &bus.Stall{Since: m.at, LastTool: o.Text}
	case o.Kind == bus.SawActivity && !m.state.Stall.Since.IsZero():
		m.fact.Stall = &bus.Stall{}
	}
}

func (m *machine) turnEnded(o bus.Observation) {
	if o.Turn.Status != bus.TurnCompleted {
		for _, a := range m.keptByTerminal() {
			m.doubt(a, "a turn was interrupted or failed before it took it")
			m.overtakeBegun()
		}
	}
	if m.box.Turn == nil {
		return
	}
	end := *o.Turn
	end.ID = m.box.Turn.ID
	m.giveBackFetches()
	for _, a := range m.attempts(inState(bus.AttemptDiscarded)) {
		m.takeBack(a, end)
	}
	if a, compacting := m.state.Find(isCompaction); compacting && a.State != bus.AttemptBegun {
		m.compactionEnded(a, end.Status == bus.TurnCompleted)
		m.closeTurn(end)
		return
	}
	m.parkUnheard(end)
	m.endTurn(end, o.LastTool)
}

// parkUnheard leaves in the conversation what a turn that failed or was interrupted never showed to its model. Nobody waits for that.
func (m *machine) parkUnheard(end bus.Turn) {
	if end.Status == bus.TurnCompleted || end.Pause != nil {
		return
	}
	for _, a := range m.attempts(inState(bus.AttemptEntered)) {
		if a.Parked {
			continue
		}
		for _, mail := range m.deliveries(a) {
			switch {
			case mail.Ask || mail.Kind.IsInput():
				m.failInTurn(mail, end)
			case end.Status == bus.TurnFailed:
				m.ledger.Tell(mail, "entered a turn that failed before its model read it; it stays in the conversation: "+end.Error, false)
			}
		}
		a.Parked = true
		m.move(a, a.State)
	}
}

// failInTurn fails what is in the conversation, with the turn that had it.
func (m *machine) failInTurn(mail projections.Mail, end bus.Turn) {
	receipt := bus.Receipt{State: bus.MailFailed, Reason: cmp.Or(end.Error, "the turn that took it was interrupted"), Session: m.box.Session.ID}
	if end.Status == bus.TurnFailed {
		receipt.Reason, receipt.Turn = "the turn that took it failed: "+end.Error, end.ID
	}
	m.ledger.Record(mail, receipt)
}

// endTurn ends the open turn, with all that this means for its tasks. lastTool is when it last called a tool.
func (m *machine) endTurn(end bus.Turn, lastTool time.Time) {
	end.ID = m.box.Turn.ID
	end.Text, end.Error = bus.Clip(end.Text, bus.MaxBody), bus.Clip(end.Error, MaxReason)
	if end.Pause != nil {
		m.pause(*end.Pause)
		m.closeTurn(end)
		return
	}
	if m.state.Pause.Kind != "" {
		m.fact.Pause = &bus.Paused{}
	}
	for _, ask := range m.turnTasks() {
		m.concludeTask(ask, end, lastTool)
	}
	if end.Status == bus.TurnFailed {
		m.reportFailure(end)
	}
	m.closeTurn(end)
}

// abandonTurn fails a turn that will never go on.
func (m *machine) abandonTurn(why string) {
	end := bus.Turn{ID: m.box.Turn.ID, Status: bus.TurnFailed, Error: why}
	m.failTaken(end)
	m.parkUnheard(end)
	m.endTurn(end, time.Time{})
}

// failTaken fails the asks that the open turn took, whether or not a crash has kept them from its causes.
func (m *machine) failTaken(end bus.Turn) {
	for ask := range m.view.Each(projections.Asked(m.box.ID)) {
		if ask.Turn == end.ID {
			m.failInTurn(ask, end)
		}
	}
}

// reportFailure tells the senders of a failed turn's mail, and keeps the turn in `status`.
func (m *machine) reportFailure(end bus.Turn) {
	setback := bus.Setback{Kind: bus.FailedTurnProblem, ID: end.ID, Mailbox: m.box.ID, At: m.now, Reason: end.Error}
	for _, event := range m.ledger.Events {
		if event.Type == bus.MailEvent(bus.MailFailed) && event.Receipt.Turn == end.ID {
			setback.Mail = append(setback.Mail, event.Receipt.ID)
		}
	}
	for mail := range m.view.Each(projections.Taken(m.box.ID)) {
		if m.ledger.Current(mail).State == bus.Delivered && !mail.Ask && !mail.Kind.IsInput() {
			m.ledger.Tell(mail, "entered a turn that then failed: "+end.Error, false)
			setback.Mail = append(setback.Mail, mail.ID)
		}
	}
	for _, a := range m.attempts(inState(bus.AttemptEntered)) {
		for _, mail := range m.deliveries(a) {
			if !a.Parked && !mail.Ask && !mail.Kind.IsInput() {
				setback.Mail = append(setback.Mail, mail.ID)
			}
		}
	}
	// A hook's refusal fails a turn that never ran, and its message has a setback of its own. A terminal's user has seen the failure.
	_, hadInput := m.state.Find(inState(bus.AttemptEntered, bus.AttemptDiscarded))
	ran := m.state.Heard || hadInput || m.box.Session.Door == bus.RuntimeDoor && !m.box.Session.State.InTurn()
	if len(setback.Mail) > 0 || ran && m.box.Session.Door == bus.RuntimeDoor {
		m.fact.Setback = &setback
	}
}

// closeTurn comes last: after a crash the turn is still open, and whoever ends it tells the rest.
func (m *machine) closeTurn(end bus.Turn) {
	end.ID, end.ByPerson, end.Resumed = m.box.Turn.ID, m.box.Turn.ByPerson, m.box.Turn.Resumed
	switch {
	case m.box.Session.Door != bus.RuntimeDoor:
		end.Text = "" // what a terminal says to its user stays there
	case end.Status == bus.TurnCompleted:
		end.SavedUntil = m.now.Add(-saveLag)
	}
	m.emit(bus.Event{Type: bus.TurnClosed, Turn: &end})
}
