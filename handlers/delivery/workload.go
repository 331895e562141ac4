package delivery

import (
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// Workload is what a mailbox's session has left to do.
type Workload struct {
	// Working is true if it is in a turn, or if something other than new mail will give it another.
	Working bool
	// NeedsOwner are the rows of `status` about it, or about what it waits for, that only the owner can clear.
	NeedsOwner []bus.Problem
	// Blocked is true if one of those keeps its work from going on. The others tell of work that has ended, or never began.
	Blocked bool
}

// WorkloadOf says what b has left to do. A background command counts only as part of a task, since it may be a server that never ends.
func WorkloadOf(v *projections.View, b projections.Mailbox) (load Workload) {
	if b.Plain() || b.Deleted {
		return load
	}
	undeliverable := false
	for _, p := range ProblemsOf(v, b.ID) {
		if p.NeedsOwner {
			load.NeedsOwner = append(load.NeedsOwner, p)
			load.Blocked = load.Blocked || stopsSession(p)
			undeliverable = undeliverable || p.Kind == bus.UndeliveredProblem
		}
	}
	if undeliverable && !occupied(b) || b.State() == bus.SessionGone {
		return load
	}
	load.Working = occupied(b) || wokenSince(v, b, b.Session.Halted) || hasUntriedInput(v, b)
	if b.State() == bus.SessionStopped && b.Session.Halted != 0 {
		return load
	}
	load.Working = load.Working || isCut(b) || b.Delivery.Pause.Unfinished || v.Count(projections.Asked(b.ID)) > 0 ||
		slices.ContainsFunc(b.Delivery.Attempts, leadsToTurn) || slices.ContainsFunc(b.Delivery.Work, wakesSession)
	awaited := map[string][]string{}
	for ask := range v.Each(projections.Asking(b.ID)) {
		awaited[ask.ToMailbox] = append(awaited[ask.ToMailbox], ask.ID)
	}
	for mailbox, asks := range awaited {
		load.Working = true
		for _, p := range ProblemsOf(v, mailbox) {
			if p.NeedsOwner && (stopsSession(p) || slices.Contains(asks, p.ID)) {
				load.NeedsOwner, load.Blocked = append(load.NeedsOwner, p), true
			}
		}
	}
	return load
}

func stopsSession(p bus.Problem) bool {
	return p.Kind == bus.ApprovalProblem || p.Kind == bus.PausedProblem || p.Kind == bus.StalledProblem
}

func wakesSession(work bus.OpenWork) bool {
	return work.Kind == bus.SubagentWork || work.Kind == bus.TimerWork || !work.Ended.IsZero()
}

func leadsToTurn(a bus.Attempt) bool {
	return !a.Parked && a.Mode != bus.Queue && a.Kind != bus.FetchAttempt && a.State != bus.AttemptHeld
}
