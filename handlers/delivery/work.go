package delivery

import (
	"slices"
	"time"

	"supercode/bus"
)

// announceWithin is how long an idle harness has to tell its model by itself that work has ended.
const announceWithin = 3 * time.Second

func (m *machine) work(id string) (bus.OpenWork, bool) {
	if i := slices.IndexFunc(m.state.Work, func(w bus.OpenWork) bool { return w.ID == id }); i >= 0 {
		return m.state.Work[i], true
	}
	return bus.OpenWork{}, false
}

func (m *machine) workBegan(o bus.Observation) {
	// What a terminal's user has set going is none of our business.
	ours := slices.ContainsFunc(m.state.Causes, func(c bus.Cause) bool { return !c.Person })
	if known, found := m.work(o.Work.ID); found && known.Ended.IsZero() || !m.box.Running() && (m.box.Turn == nil || !ours) {
		return
	}
	work := bus.OpenWork{Work: *o.Work, Began: m.at}
	for _, c := range m.state.Causes {
		// Its end is nobody's own mail, so it belongs only to the tasks that began it.
		work.Causes = append(work.Causes, bus.Cause{Tasks: c.Tasks, Person: c.Person, Root: c.Root, Hops: c.Hops, Worked: m.at})
	}
	m.fact.Work = append(m.fact.Work, work)
}

func (m *machine) workEnded(o bus.Observation) {
	switch work, found := m.work(o.Work.ID); {
	case !found:
	case o.Work.Read:
		m.forgetWork(work)
	case work.Ended.IsZero():
		work.Ended = m.now
		m.fact.Work = append(m.fact.Work, work)
	}
}

// workAnnounced gives the turn the causes of the work that an input tells of. Work that has not
// ended goes on, as after a monitor's event, unless it is a timer that fires once.
func (m *machine) workAnnounced(id string) {
	work, found := m.work(id)
	if !found || len(work.Causes) == 0 {
		work.Causes = []bus.Cause{{Person: true, Root: m.box.Turn.ID}}
	}
	m.fact.Causes = slices.Concat(m.fact.Causes, work.Causes)
	if found && (work.Kind == bus.TimerWork || !work.Ended.IsZero()) {
		m.forgetWork(work)
	}
}

// doubtPersonsWork keeps the next turn's text from every asker. The last events of a harness can be lost with its keeper,
// so the result of a person's work may be in the conversation unseen. The cause is no person's, which could fail an ask.
func (m *machine) doubtPersonsWork() {
	for _, work := range m.state.Work {
		if i := slices.IndexFunc(work.Causes, func(c bus.Cause) bool { return c.Person }); i >= 0 {
			m.fact.Causes = append(m.fact.Causes, bus.Cause{Root: work.Causes[i].Root, Unread: true})
			return
		}
	}
}

func (m *machine) forgetWork(work bus.OpenWork) {
	m.fact.Work = append(m.fact.Work, bus.OpenWork{Work: bus.Work{ID: work.ID}, Done: true})
}

// expireWork stops waiting for a harness that does not announce the end of work. Its tasks then get a prompt.
func (m *machine) expireWork() {
	if m.occupied() {
		return
	}
	for _, work := range m.state.Work {
		if !work.Ended.IsZero() && m.reached(later(work.Ended, m.state.Rested).Add(announceWithin)) {
			m.forgetWork(work)
		}
	}
}
