package delivery

import (
	"slices"
	"time"

	"supercode/bus"
	"supercode/projections"
)

const (
	// overdueAfter is how long an idle terminal may keep mail before other mail stops waiting for the turn that it should start.
	overdueAfter = 15 * time.Second
	// holdLimit is how long after it began a session's own hold has certainly expired.
	holdLimit = 5*time.Minute + 15*time.Second
	// noticeWithin is how long after its end a session's last notices may arrive.
	noticeWithin = 3 * time.Second
	// fetchWithin is how long an idle session has to show mail that was fetched in it.
	fetchWithin = 2 * time.Second
	// claimRecheck is how soon we notice that an asker died with an answer in its hands.
	claimRecheck = 250 * time.Millisecond
)

// advance applies the first rule that has something to say. Each sees all that the ones before it have logged.
func (m *machine) advance(bus.Observation) {
	for _, rule := range []func(){
		m.leaveSession, m.expireAttempts, m.expireWork, m.withdrawInputs, m.keepBudget, m.endPause, m.promptUnheard, m.promptTasks, m.interrupt, m.beginAttempt,
	} {
		if rule(); m.changed() {
			m.effects = Effects{}
			return
		}
	}
}

// leaveSession gives back what was on its way into a session that the mailbox has given up, as in a reset.
func (m *machine) leaveSession() {
	for _, a := range m.state.Attempts {
		reset := m.box.Session.ID == "" && a.State != bus.AttemptBegun && a.Door == bus.RuntimeDoor
		if reset || a.State == bus.AttemptEntered && a.Session != m.box.Session.ID {
			m.giveBack(a, "its session was left before a model had read it")
		}
	}
}

func (m *machine) expireAttempts() {
	resting := m.box.Turn == nil && m.box.Session.State == bus.SessionIdle
	for _, a := range m.state.Attempts {
		since := later(a.Since, m.box.Session.Since)
		switch {
		case isFetching(a):
			if resting && m.reached(since.Add(fetchWithin)) {
				m.giveBack(a, "it was fetched, but not by the main conversation")
			}
		case a.State == bus.AttemptAccepted && !a.Overdue && m.box.Outside():
			if resting && m.reached(since.Add(overdueAfter)) {
				a.Overdue = true
				m.move(a, a.State)
			}
		case a.State == bus.AttemptHeld && a.Passed:
			if m.reached(a.Since.Add(noticeWithin)) {
				m.giveBack(a, "the session ended while it held it")
			}
		case a.State == bus.AttemptHeld && a.Unwatched && m.reached(a.Since.Add(holdLimit)):
			m.refuse(a, "the session held it, the relay that would have heard more has ended, and it did not reach the model "+
				"in the time after which a hold expires; its text is still readable with `supercode message show`")
		}
	}
}

func (m *machine) interrupt() {
	if !m.box.Running() || m.box.Turn == nil || m.cut() {
		return
	}
	wanted := m.state.Interrupt == m.box.Turn.ID
	for _, id := range m.view.IDs(projections.Owed(m.box.ID, bus.Interrupting), 0) {
		_, tried := m.state.Carrying(id)
		wanted = wanted || !tried && m.state.Pause.Kind == ""
	}
	if wanted {
		m.effects.Interrupt = m.box.Turn.ID
	}
}

// beginAttempt logs the next attempt, or asks for what must come first.
func (m *machine) beginAttempt() {
	if begun, found := m.state.Find(inState(bus.AttemptBegun)); found {
		m.effects.Attempt = &begun
		return
	}
	if m.waitsForTeam() {
		return
	}
	if m.box.State() == bus.SessionStopped {
		m.effects.Start = m.wantsStart() && m.retryDue()
		return
	}
	batch := m.due()
	if len(batch.deliveries)+len(batch.repeats) == 0 && batch.overflow.ID == "" {
		if m.state.Backoff.Faults > 0 && len(m.state.Attempts)+m.view.Count(projections.Unread(m.box.ID))+m.view.Count(projections.Inputs(m.box.ID)) == 0 {
			m.fact.Backoff = &bus.Backoff{}
		}
		return
	}
	if !m.retryDue() {
		return
	}
	if batch.overflow.ID != "" && (m.busy() || batch.mode != bus.Queue) {
		m.ledger.Record(batch.overflow, bus.Receipt{State: bus.Waiting, Reason: "it did not fit in what a model is shown at once", Overflow: true})
	}
	if len(batch.deliveries)+len(batch.repeats) > 0 {
		a := m.newAttempt(bus.InputAttempt, batch.deliveries)
		a.Repeats, a.More, a.Mode = batch.repeats, batch.more, batch.mode
		m.move(a, bus.AttemptBegun)
	}
}

// wantsStart reports whether a stopped agent has anything to do.
func (m *machine) wantsStart() bool {
	if m.state.Pause.Kind != "" && !m.tryDue() {
		return m.hasPersonInput()
	}
	unsettled := slices.ContainsFunc(m.state.Attempts, func(a bus.Attempt) bool { return !a.Parked && a.Mode != bus.Queue })
	_, input := m.nextInput()
	return input || m.wakes() || m.box.Session.Halted == 0 && (unsettled || m.cut())
}

func (m *machine) hasPersonInput() bool {
	input, found := m.nextInput()
	return found && input.Kind == bus.PersonInput
}

// retryDue reports whether the wait after the last attempt is over. Once the attempts are used up,
// there is one more whenever new mail or a person's input comes, the session changes or the daemon starts.
func (m *machine) retryDue() bool {
	backoff := m.state.Backoff
	switch {
	case backoff.At.After(m.now): // the clock was set back
		return true
	case backoff.Faults > 0 && (wokenSince(m.view, m.box, backoff.Tried) || m.hasPersonInput()) && backoff.Delay == "" && !backoff.Stale:
		return true
	case backoff.Faults >= MaxFaults && backoff.Until.IsZero():
		return m.box.State().Live() && m.box.Session.Since.After(backoff.At)
	}
	return m.reached(backoff.Until)
}
