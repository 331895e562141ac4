package delivery

import (
	"cmp"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// MaxFaults is how many attempts in a row may fail before the mail waits for something to change.
const MaxFaults = 4

// staleRecheck bounds the wait for the change of state that made a door decline.
const staleRecheck = time.Second

// retryAfter is the pause after the nth failed attempt.
var retryAfter = [MaxFaults - 1]time.Duration{250 * time.Millisecond, time.Second, 3 * time.Second}

// newAttempt gives an attempt on the present session, which is not logged until it is moved.
func (m *machine) newAttempt(kind bus.AttemptKind, deliveries []string) bus.Attempt {
	a := bus.Attempt{
		ID: "x-" + bus.RandomHex(12), Kind: kind, Began: m.now, Deliveries: deliveries,
		Door: m.box.Door(), Session: m.box.Session.ID, Cursor: m.box.Session.Offset,
	}
	if kind == bus.FetchAttempt {
		a.Door = bus.InboxDoor
	}
	return a
}

func (m *machine) accepted(a bus.Attempt, o bus.Observation) {
	// The conversation's word, or a notice, can overtake the door's.
	if a.State != bus.AttemptBegun && a.State != bus.AttemptInDoubt {
		return
	}
	a.Outcome, a.Reason = o.Outcome, ""
	m.receipts(a, bus.Receipt{State: bus.Handed, Outcome: o.Outcome, Contested: o.Contested})
	m.move(a, bus.AttemptAccepted)
}

func (m *machine) declined(a bus.Attempt, o bus.Observation) {
	if a.State != bus.AttemptBegun && a.State != bus.AttemptInDoubt {
		return
	}
	if a.Kind == bus.CompactionAttempt && !a.Overtaken {
		m.compactionEnded(a, false)
		return
	}
	m.giveBack(a, "its harness never had it")
	if !a.Overtaken {
		backoff := m.state.Backoff
		backoff.Until, backoff.Delay, backoff.Stale = m.now.Add(cmp.Or(o.Wait, staleRecheck)), o.Reason, o.Wait == 0
		m.fact.Backoff = &backoff
	}
}

func (m *machine) failed(o bus.Observation) {
	a, open := m.state.Attempt(o.Attempt)
	switch {
	case o.Attempt == "":
		m.startFailed(o.Reason)
	case !open:
	case a.Kind == bus.CompactionAttempt:
		m.compactionEnded(a, false)
	default:
		m.fail(a, o.Reason)
	}
}

// startFailed gives up what cannot wait for another try: a person who is there, and a turn that was to be resumed.
func (m *machine) startFailed(why string) {
	for input := range m.view.Each(projections.Inputs(m.box.ID)) {
		if _, tried := m.state.Carrying(input.ID); input.Kind == bus.PersonInput && !tried {
			m.ledger.Record(input, bus.Receipt{State: bus.MailFailed, Reason: why})
		}
	}
	if m.box.Turn != nil {
		m.abandonTurn("it was cut short, and " + why)
	}
	m.fault(why)
}

// fail gives an attempt back, and counts a fault, so that it cannot repeat for ever. A person is told instead.
func (m *machine) fail(a bus.Attempt, why string) {
	mail := m.deliveries(a)
	if len(mail) == 1 && mail[0].Kind == bus.PersonInput {
		m.refuse(a, why)
		return
	}
	// One receipt stands for the attempt. The others' senders read the fault from the mailbox.
	if n := len(mail); n > 0 {
		m.ledger.Record(mail[n-1], bus.Receipt{State: bus.Waiting, Door: a.Door, Reason: why, Fault: true})
	}
	m.giveBack(a, why)
	// Attempts that were under way together fail as one.
	if backoff := m.state.Backoff; backoff.Faults == 0 || !a.Began.Before(backoff.At) || backoff.At.After(m.now) {
		m.fault(why)
	}
}

func (m *machine) fault(why string) {
	backoff := bus.Backoff{Faults: m.state.Backoff.Faults + 1, Fault: why, At: m.now, Tried: m.view.Position()}
	if backoff.Faults < MaxFaults {
		backoff.Until = m.now.Add(retryAfter[backoff.Faults-1])
	}
	m.fact.Backoff = &backoff
}

// giveBack closes an attempt that has not arrived and never will, which makes its deliveries due again.
func (m *machine) giveBack(a bus.Attempt, why string) {
	for _, mail := range m.deliveries(a) {
		if mail = m.ledger.Current(mail); mail.State == bus.Handed || mail.State == bus.Held {
			m.ledger.Record(mail, bus.Receipt{State: bus.Waiting, Door: a.Door, Reason: why})
		}
	}
	m.move(a, bus.AttemptClosed)
	if a.State != bus.AttemptBegun {
		m.overtakeBegun()
	}
}

func (m *machine) overtakeBegun() {
	if begun, found := m.state.Find(inState(bus.AttemptBegun)); found && !begun.Overtaken {
		begun.Overtaken = true
		m.move(begun, bus.AttemptBegun)
	}
}

// refuse closes an attempt whose deliveries will never arrive.
func (m *machine) refuse(a bus.Attempt, why string) {
	m.receipts(a, bus.Receipt{State: bus.MailFailed, Reason: why})
	m.move(a, bus.AttemptClosed)
}

func (m *machine) doubted(a bus.Attempt, o bus.Observation) {
	if a.State == bus.AttemptBegun {
		m.doubt(a, o.Reason)
		m.fault(o.Reason)
	}
}

func (m *machine) doubt(a bus.Attempt, why string) {
	a.Reason = why
	m.move(a, bus.AttemptInDoubt)
}

func (m *machine) dropped(a bus.Attempt, o bus.Observation) {
	switch {
	case o.Reason != "":
		m.fail(a, o.Reason)
		m.fact.Backoff = new(*cmp.Or(m.fact.Backoff, &m.state.Backoff))
		m.fact.Backoff.Until, m.fact.Backoff.Delay = later(m.fact.Backoff.Until, m.now.Add(o.Wait)), o.Reason
	case m.box.Turn != nil && !m.cut():
		m.move(a, bus.AttemptDiscarded)
		m.overtakeBegun()
	default:
		m.takeBack(a, bus.Turn{})
	}
}

// takeBack deals with an attempt that the harness accepted and then dropped, in a turn that ended so.
func (m *machine) takeBack(a bus.Attempt, end bus.Turn) {
	const untaken = "the turn ended before it took the input"
	mail := m.deliveries(a)
	input := len(mail) == 1 && mail[0].Kind.IsInput()
	switch {
	case end.Pause != nil:
		m.giveBack(a, "its model could not be reached")
	case input && (end.Status == bus.TurnInterrupted || a.Mode == bus.Queue || a.Outcome == bus.Started):
		m.refuse(a, cmp.Or(end.Error, untaken))
	case end.Status == bus.TurnInterrupted:
		m.giveBack(a, "an interrupt discarded it")
	case a.Outcome != bus.Started:
		m.giveBack(a, "the turn ended before it took it")
	case end.Status == bus.TurnFailed:
		// Some harnesses forget the input of a turn that fails. An asker wants the error, not a retry.
		for _, ask := range mail {
			if ask.Ask {
				m.ledger.Record(ask, bus.Receipt{State: bus.MailFailed, Door: a.Door, Reason: "the turn that took it failed: " + end.Error, Turn: end.ID})
			}
		}
		m.fail(a, "its turn failed: "+end.Error)
	default:
		m.fail(a, "the harness accepted it, then dropped it")
	}
}

// blocked finds the one message that was refused by trying each alone.
func (m *machine) blocked(a bus.Attempt, o bus.Observation) {
	if len(a.Deliveries) == 1 && len(a.Repeats) == 0 {
		m.refuse(a, o.Reason)
		m.overtakeBegun()
		return
	}
	m.fact.Alone = append(m.fact.Alone, a.Deliveries...)
	if len(a.Deliveries) == 0 {
		m.fact.Repeated = append(m.fact.Repeated, a.Repeats...) // they were read once, and can keep nothing else out
	}
	m.giveBack(a, "it was refused together with other mail, and is tried by itself")
}

func (m *machine) rejected(a bus.Attempt, o bus.Observation) {
	if a.State != bus.AttemptEntered {
		m.refuse(a, o.Reason)
	}
}

func (m *machine) held(a bus.Attempt, o bus.Observation) {
	if a.State != bus.AttemptEntered {
		m.receipts(a, bus.Receipt{State: bus.Held, Guard: bus.RecipientGuard, Reason: o.Reason})
		m.move(a, bus.AttemptHeld)
	}
}

func (m *machine) released(a bus.Attempt, _ bus.Observation) {
	if a.State == bus.AttemptHeld {
		m.receipts(a, bus.Receipt{State: bus.Handed, Outcome: bus.Relayed, Reason: "the session released it"})
		a.Passed = false
		m.move(a, bus.AttemptAccepted)
	}
}

func (m *machine) unwatched(a bus.Attempt, _ bus.Observation) {
	a.Unwatched = true
	m.move(a, a.State)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
