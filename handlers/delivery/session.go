package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// ResumeWithin is how long after it was cut short a turn is still worth resuming.
const ResumeWithin = 10 * time.Minute

// restarted doubts the attempt that the last daemon may have been making, and gives mail that had used up its attempts one more.
func (m *machine) restarted(bus.Observation) {
	for _, a := range m.state.Attempts {
		switch {
		case a.State == bus.AttemptBegun:
			m.doubt(a, "the daemon was restarted while handing it over")
		case a.Door != bus.RuntimeDoor && a.Kind == bus.InputAttempt && !a.Unwatched:
			m.unwatched(a, bus.Observation{})
		}
	}
	if backoff := m.state.Backoff; backoff.Faults >= MaxFaults {
		backoff.Until = m.now
		m.fact.Backoff = &backoff
	}
}

// Unsettled reports whether a terminal's state holds something that only bus.SawQuiet can settle.
func Unsettled(b projections.Mailbox) bool {
	return b.Turn != nil || slices.ContainsFunc(b.Delivery.Attempts, func(a bus.Attempt) bool {
		return a.State == bus.AttemptInDoubt || a.State == bus.AttemptAccepted && a.Passed
	})
}

// quiet concludes that a terminal which is free to take its mail, and has not, does not have it.
func (m *machine) quiet(o bus.Observation) {
	if m.box.Turn != nil {
		end := *o.Turn
		if !m.state.Heard && m.box.Turn.ByPerson {
			end = bus.Turn{Status: bus.TurnCompleted} // an input came between turns: nothing ran, so nothing was cut short
		}
		end.ID = m.box.Turn.ID
		m.parkUnheard(end)
		m.endTurn(end, o.LastTool)
	}
	for _, a := range m.state.Attempts {
		switch {
		case a.Since.After(m.at):
		case a.State == bus.AttemptInDoubt:
			m.giveBack(a, a.Reason)
		case a.State == bus.AttemptAccepted && a.Passed:
			m.fail(a, "the session accepted it, but a later turn passed it by")
		}
	}
}

func (m *machine) sessionEnded(o bus.Observation) {
	if o.Ending == bus.EndClosed || o.Ending == bus.EndCleared {
		m.terminalEnded(o.Ending == bus.EndCleared)
		return
	}
	for _, work := range m.state.Work {
		m.forgetWork(work)
	}
	switch o.Ending {
	case bus.EndStopped:
		m.runtimeStopped(o.Reason)
	case bus.EndCrashed:
		m.runtimeCrashed(o.Reason)
	case bus.EndSuspended:
		m.doubtAll(o.Reason)
		m.doubtPersonsWork()
		m.promptForLostWork(m.box.Turn != nil)
		m.leaveRetrying()
	case bus.EndAbandoned:
		if m.box.Turn != nil {
			m.abandonTurn(o.Reason)
		}
	}
	for _, event := range m.ledger.Events {
		if event.Type == bus.TurnClosed && o.Turn != nil {
			event.Turn.Tokens, event.Turn.Cost = o.Turn.Tokens, o.Turn.Cost
		}
	}
}

// terminalEnded gives back what has not entered the conversation. A process that goes on still holds what it has accepted.
func (m *machine) terminalEnded(goesOn bool) {
	for _, a := range m.state.Attempts {
		switch {
		case a.State == bus.AttemptBegun || a.Door == bus.RuntimeDoor:
		case a.State == bus.AttemptEntered:
			// The conversation may be resumed, with this in it.
		case !goesOn && a.State == bus.AttemptHeld:
			// A session that exits in good order says what became of it.
			a.Passed, a.Since = true, m.now
			m.move(a, a.State)
		case !goesOn:
			m.giveBack(a, "the session ended before it took the message")
		}
	}
	if m.box.Running() {
		return // a runtime has the agent again, and all else is that one's
	}
	for _, work := range m.state.Work {
		m.forgetWork(work)
	}
	const why = "the session ended during the turn that took it"
	if m.box.Turn != nil {
		end := bus.Turn{Status: bus.TurnInterrupted, Error: why}
		m.parkUnheard(end)
		m.endTurn(end, time.Time{})
	}
	m.failTasks("the session ended before it had answered")
	m.failInputs("the session has ended", true)
	if m.state.Pause.Kind != "" || m.fact.Pause != nil {
		m.fact.Pause = &bus.Paused{}
	}
}

// doubtAll doubts what an ended harness had been given. It writes its transcript late, so even its echo proves nothing now.
func (m *machine) doubtAll(why string) (some bool) {
	for _, a := range m.state.Attempts {
		switch {
		case a.State == bus.AttemptBegun, a.State == bus.AttemptInDoubt:
		case a.Kind == bus.CompactionAttempt:
			m.compactionEnded(a, true)
		case a.State == bus.AttemptDiscarded:
			m.giveBack(a, why)
		default:
			some = some || !a.Parked
			m.doubt(a, why)
		}
	}
	return some
}

func (m *machine) runtimeStopped(why string) {
	m.doubtAll(why)
	m.failTried(why, bus.Kind.IsInput)
	m.failInputs(why, false)
	end := bus.Turn{Status: bus.TurnInterrupted, Error: "the turn that took it was ended: " + why}
	if m.box.Turn != nil {
		end.ID = m.box.Turn.ID
		m.failTaken(end)
	}
	m.failTasks("its work was ended: " + why)
	if m.box.Turn != nil {
		m.endTurn(end, time.Time{})
	}
	if m.state.Pause.Kind != "" {
		m.fact.Pause = &bus.Paused{}
	}
}

// failTried fails the deliveries of those kinds that an ended harness had been given. Their attempts stay, since the conversation may hold them.
func (m *machine) failTried(why string, fails func(bus.Kind) bool) {
	for _, a := range m.state.Attempts {
		for _, input := range m.deliveries(a) {
			if fails(input.Kind) && a.State != bus.AttemptBegun {
				m.ledger.Record(input, bus.Receipt{State: bus.MailFailed, Reason: why})
			}
		}
	}
}

func (m *machine) runtimeCrashed(why string) {
	// A person is there to be told, and their input may be what crashed it.
	m.failTried(why, func(kind bus.Kind) bool { return kind == bus.PersonInput })
	if m.doubtAll(why) {
		m.fault(why)
	}
	if m.box.Turn != nil {
		m.state.Attempts = nil // they are in doubt now, and have not failed with the turn
		m.abandonTurn(why)
	}
	m.promptForLostWork(false)
}

// leaveRetrying takes over a pause that the harness was sitting out by itself.
func (m *machine) leaveRetrying() {
	if p := m.state.Pause; p.Kind != "" && p.Next.IsZero() && !p.NeedsOwner && m.fact.Pause == nil {
		p.Next = later(p.Until, m.now)
		m.fact.Pause = &p
	}
}

// promptForLostWork tells the session of each task whose background work has ended with the harness.
func (m *machine) promptForLostWork(resumes bool) {
	for ask := range m.view.Each(projections.Asked(m.box.ID)) {
		lost := len(outstandingOf(m.view, m.box, ask.ID).work) > 0
		if lost && m.ledger.Current(ask).Open() && (!resumes || !caused(m.state.Causes, ask.ID)) {
			m.prompt(bus.AnswerPrompt, ask, fmt.Sprintf(lostWorkText, ask.FromName, ask.ID))
		}
	}
}

// Sought is what a hosted session's stored conversation must be searched for.
type Sought struct {
	IDs map[string]bool
	// Offset is a place in the transcript before all of them. Sure is those that it is expected to hold.
	Offset int64
	Sure   []string
	// Typed has the text of each of a person's inputs, which has no envelope, by its id. Those are among the Latest inputs.
	Typed  map[string]string
	Latest int
}

// Seek says what to search a mailbox's conversation for, or gives false if nothing of ours can be in doubt.
func Seek(v *projections.View, b projections.Mailbox) (Sought, bool) {
	sought := Sought{IDs: map[string]bool{}, Offset: b.Session.Offset, Typed: map[string]string{}}
	add := func(mail projections.Mail) {
		sought.IDs[mail.ID] = true
		if mail.Kind == bus.PersonInput {
			sought.Typed[mail.ID] = v.Whole(mail).Body
		}
	}
	for _, a := range b.Delivery.Attempts {
		sought.Offset = min(sought.Offset, a.Cursor)
		for _, id := range slices.Concat(a.Deliveries, a.Repeats) {
			mail, _ := v.Mail(id)
			add(mail)
		}
	}
	for _, l := range []projections.List{projections.Taken(b.ID), projections.Unsaved(b.ID)} {
		for mail := range v.Each(l) {
			sought.Offset, sought.Sure = min(sought.Offset, mail.Offset), append(sought.Sure, mail.ID)
			add(mail)
		}
	}
	// A log of format 1 has no attempt for mail that was given back in doubt.
	for _, id := range v.IDs(projections.Unread(b.ID), 0) {
		sought.IDs[id] = true
	}
	sought.Latest = len(b.Delivery.Attempts) + v.Count(projections.Taken(b.ID)) + len(b.Delivery.Causes)
	return sought, len(sought.IDs)+len(b.Delivery.Attempts) > 0
}

// searched makes the log agree with the stored conversation, so that every message is in it once, and carries on what was cut short.
func (m *machine) searched(o bus.Observation) {
	search := *o.Search
	found := func(id string) bool { return slices.Contains(search.Found, id) }
	for _, a := range m.attempts(inState(bus.AttemptAccepted, bus.AttemptInDoubt, bus.AttemptHeld, bus.AttemptEntered)) {
		switch {
		case a.Kind == bus.CompactionAttempt:
			m.compactionEnded(a, true)
		case !slices.ContainsFunc(slices.Concat(a.Deliveries, a.Repeats), found):
			m.giveBack(a, absent(a))
		case a.Kind == bus.FetchAttempt:
			// A tool's result may have been cut.
			cut := a
			cut.Deliveries = slices.DeleteFunc(slices.Clone(a.Deliveries), found)
			m.receipts(cut, bus.Receipt{State: bus.Waiting, Reason: absent(a)})
			a.Deliveries = slices.DeleteFunc(slices.Clone(a.Deliveries), func(id string) bool { return !found(id) })
			m.enter(a)
		default:
			m.enter(a)
		}
	}
	m.enterStrays(search.Found)
	kept, lost := m.recallTaken(found)
	// The rest of this step goes by the attempts as they are now.
	m.state.Attempts = slices.DeleteFunc(slices.Clone(m.fact.Attempts), inState(bus.AttemptClosed))
	kept += len(m.attempts(func(a bus.Attempt) bool { return !a.Parked }))
	// A conversation that had been saved and has gone was cleaned away. Its work is done, and is not given again.
	gone := search.Fresh && !search.Stateless && m.box.Spoken && (m.box.Session.Offset > 0 || m.view.Count(projections.Unsaved(m.box.ID)) == 0)
	for mail := range m.view.Each(projections.Unsaved(m.box.ID)) {
		switch {
		case m.ledger.Current(mail).State == bus.Stored:
		case gone || search.Stateless || found(mail.ID) && search.Synced:
			m.fact.Saved = append(m.fact.Saved, mail.ID)
		case !found(mail.ID):
			m.fact.Forgotten = append(m.fact.Forgotten, mail.ID)
		}
	}
	if m.cut() {
		m.resume(search, kept == 0 && (lost > 0 || !m.state.Heard))
	}
	if gone {
		m.failTasks("its conversation has gone, with the task in it")
		m.fact.Setback = &bus.Setback{Kind: bus.LostSessionProblem, ID: "s-" + bus.RandomHex(12), Mailbox: m.box.ID, At: m.now,
			Reason: "its transcript has gone, so it began a fresh session that knows nothing of its earlier work: " + m.box.Session.Transcript}
	}
}

func absent(a bus.Attempt) string {
	return cmp.Or(a.Reason, "its harness ended") + ", and the conversation does not have it"
}

// recallTaken gives back what a turn that was cut short had taken, and its harness had not saved.
func (m *machine) recallTaken(found func(id string) bool) (kept, lost int) {
	for mail := range m.view.Each(projections.Taken(m.box.ID)) {
		if found(mail.ID) || mail.State != bus.Delivered {
			kept++
			continue
		}
		lost++
		m.ledger.Record(mail, bus.Receipt{State: bus.Waiting, Door: bus.RuntimeDoor, Reason: "the harness was ended before it had kept the message"})
	}
	return kept, lost
}

// resume carries on the turn that was cut short, or ends it. empty is true if no model's work on it is left.
func (m *machine) resume(search bus.Search, empty bool) {
	switch turn := m.box.Turn; {
	case empty && !turn.Resumed:
		// Its inputs will start it afresh.
		m.closeTurn(bus.Turn{Status: bus.TurnInterrupted})
	case search.Fresh:
		m.abandonTurn("it was cut short by a restart, and the harness had not kept its session")
	case turn.Resumed:
		m.abandonTurn("it was cut short by a restart for the second time")
	case search.Away > ResumeWithin:
		m.abandonTurn("it was cut short, and the daemon stayed away for more than " + ResumeWithin.String())
	case !m.hasContinuePrompt():
		m.promptToContinue(restartText)
	}
}

func (m *machine) hasContinuePrompt() bool {
	for input := range m.view.Each(projections.Inputs(m.box.ID)) {
		if _, tried := m.state.Carrying(input.ID); input.Prompt == bus.ContinuePrompt && !tried {
			return true
		}
	}
	return false
}
