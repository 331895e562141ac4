package delivery

import (
	"cmp"
	"fmt"
	"time"

	"supercode/bus"
)

const (
	// firstTry and longestTry bound the growing wait for a model that gives no time.
	firstTry   = 5 * time.Second
	longestTry = 5 * time.Minute
	// resetMargin allows for the difference between two clocks.
	resetMargin = time.Second
	// selfResumeWithin is how long after the reset a terminal that continues by itself is left to do so.
	selfResumeWithin = 2 * time.Minute
	// longestPause is more than any provider's window. A later time is taken for none.
	longestPause = 35 * 24 * time.Hour
)

func isCompaction(a bus.Attempt) bool { return a.Kind == bus.CompactionAttempt }

// modelPaused takes in a wait that the harness sits out within its turn.
func (m *machine) modelPaused(o bus.Observation) {
	paused := m.paused(*o.Pause)
	paused.SelfResumes = true
	if was := m.state.Pause; m.box.Turn != nil && (was.Kind != paused.Kind || !was.Next.IsZero() || paused.Until.Sub(was.Until).Abs() > time.Minute) {
		paused.Reason = describePause(paused)
		m.fact.Pause = &paused
	}
}

// paused begins a pause, or goes on with the one that no model has ended.
func (m *machine) paused(pause bus.Pause) bus.Paused {
	was := m.state.Pause
	pause.Detail = bus.Clip(pause.Detail, MaxReason)
	if !pause.Until.After(m.now) || pause.Until.Sub(m.now) > longestPause {
		pause.Until = time.Time{}
	}
	return bus.Paused{Pause: pause, Since: cmp.Or(was.Since, m.now), Tries: was.Tries, Unfinished: was.Unfinished, Compacted: was.Compacted}
}

// pause takes in a turn that its model has cut short.
func (m *machine) pause(pause bus.Pause) {
	paused := m.paused(pause)
	_, unheard := m.state.Find(func(a bus.Attempt) bool { return a.State == bus.AttemptEntered && !a.Parked })
	// A terminal's user carries on their own work.
	ours := m.box.Running() || len(m.turnTasks()) > 0 || len(m.state.Causes) > 0 && !m.state.Causes[0].Person
	paused.Unfinished = paused.Unfinished || unheard || ours && len(m.state.Causes) > 0
	was := m.state.Pause
	switch {
	case paused.Until.IsZero() && was.Until.IsZero() && was.Kind == pause.Kind && was.Next.After(m.now):
		// A turn that the harness or its user began during the wait is no try of ours, and makes it no longer.
		paused.Next = was.Next
		paused.Tries--
	case pause.Kind == bus.LoggedOut, pause.Kind == bus.ContextFull && (paused.Compacted || !m.box.Running()):
		paused.NeedsOwner = true
	case pause.Kind == bus.ContextFull:
		paused.Next = m.now
	case paused.Until.IsZero():
		paused.Next = m.now.Add(min(firstTry<<min(paused.Tries, 8), longestTry))
	case pause.SelfResumes:
		paused.Next = paused.Until.Add(selfResumeWithin)
	default:
		paused.Next = paused.Until.Add(resetMargin)
	}
	paused.Tries++
	paused.Reason = describePause(paused)
	m.fact.Pause = &paused
}

func describePause(p bus.Paused) string {
	var reason string
	switch p.Kind {
	case bus.UsageLimit:
		reason = "its usage limit is reached"
	case bus.LoggedOut:
		reason = "its login is no longer accepted"
	case bus.ContextFull:
		reason = "its context is full"
	case bus.Unreachable:
		reason = "its model is overloaded or cannot be reached"
	}
	if p.Detail != "" {
		reason += " (" + p.Detail + ")"
	}
	switch {
	case p.Kind == bus.LoggedOut:
		return reason + fmt.Sprintf("; it waits for the owner to log in again with `%s`", cmp.Or(p.Remedy, "the harness's own login"))
	case p.NeedsOwner:
		return reason + "; it could not be compacted, and waits for the owner"
	case p.Kind == bus.ContextFull:
		return reason + "; it is being compacted"
	case p.Until.IsZero():
		return reason + "; it is tried again by itself"
	}
	return reason + "; it goes on by itself at " + p.Until.UTC().Format("2006-01-02 15:04:05 UTC")
}

// tryDue reports whether the time has come for a paused session to be given something.
func (m *machine) tryDue() bool {
	p := m.state.Pause
	return !p.NeedsOwner && !p.Next.IsZero() && m.reached(p.Next)
}

// endPause makes one try when its time has come. Only the model's own output ends a pause that has work behind it.
func (m *machine) endPause() {
	p := m.state.Pause
	_, unsettled := m.state.Find(inState(bus.AttemptBegun, bus.AttemptInDoubt))
	if p.Kind == "" || unsettled || m.occupied() || !m.tryDue() {
		return
	}
	switch {
	case p.Kind == bus.ContextFull && !p.Compacted && m.box.Running():
		p.Compacted = true
		m.fact.Pause = &p
		m.move(m.newAttempt(bus.CompactionAttempt, nil), bus.AttemptBegun)
	case m.hasPrompt():
	case p.Unfinished:
		m.promptToContinue(unpauseText)
	case !m.wakes():
		m.fact.Pause = &bus.Paused{}
	}
}

func (m *machine) compactionEnded(a bus.Attempt, compacted bool) {
	p := m.state.Pause
	if p.Kind == "" { // the owner asked for it
		m.move(a, bus.AttemptClosed)
		return
	}
	p.Next, p.NeedsOwner = m.now, !compacted
	p.Reason = describePause(p)
	m.fact.Pause = &p
	m.move(a, bus.AttemptClosed)
}

// ownerAsked ends every wait that the owner may know better about.
func (m *machine) ownerAsked(bus.Observation) {
	if p := m.state.Pause; p.NeedsOwner || !p.Next.IsZero() {
		p.Next, p.NeedsOwner = m.now, false
		m.fact.Pause = &p
	}
	if m.state.Backoff.Faults > 0 {
		m.fact.Backoff = &bus.Backoff{}
	}
}
