package codex

import (
	"supercode/bus"
	"supercode/handlers/harness"
)

// workTracker follows a hosted session's work. It also hears of its subagents' own turns, and so knows
// what a rollout tells late or never: that a subagent has failed, has been given more to do, or has used tokens.
type workTracker struct {
	emit    func(harness.Event)
	running map[string]bool   // by id
	names   map[string]string // the work's id, by the thread of each subagent that the session began
	totals  map[string]usage  // by thread
	// tokens is what subagents have used since the session's last turn ended.
	tokens bus.Tokens
}

func newWorkTracker(emit func(harness.Event)) workTracker {
	return workTracker{emit: emit, running: map[string]bool{}, names: map[string]string{}, totals: map[string]usage{}}
}

// report passes on a WorkBegan or a WorkEnded that is news.
func (w *workTracker) report(event harness.Event) {
	work, began := *event.Work, event.Kind == harness.WorkBegan
	if w.running[work.ID] != began || work.Read {
		w.emit(event)
	}
	if !began {
		delete(w.running, work.ID)
		return
	}
	w.running[work.ID] = true
	if work.Kind == bus.SubagentWork {
		w.names[work.ID] = work.ID // where the id is a thread's
	}
}

// notified takes a notification of a thread that is not the session's own, about that thread's running turn.
func (w *workTracker) notified(method string, n notification) {
	id := w.names[n.ThreadID]
	switch {
	case method == "thread/tokenUsage/updated" && n.TokenUsage.Total != w.totals[n.ThreadID]: // Codex repeats itself
		w.totals[n.ThreadID] = n.TokenUsage.Total
		w.tokens.Input += n.TokenUsage.Last.InputTokens
		w.tokens.Output += n.TokenUsage.Last.OutputTokens
	case id == "":
	case method == "turn/started":
		w.report(workBegan(bus.Work{ID: id, Kind: bus.SubagentWork}))
	case method == "turn/completed":
		w.report(workEnded(bus.SubagentWork, id, false))
	}
}
