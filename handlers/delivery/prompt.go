package delivery

import (
	"cmp"
	"slices"

	"supercode/bus"
	"supercode/projections"
)

// What supercode itself says to a session. Those about an ask take its asker's name and its id.
const (
	answerText = "%s still waits for your answer to %s. Nothing that you began for it is running now; collect any result that you have not read, and finish it if it is not done. " +
		"Then give the answer as your final text. That text goes to the asker, so leave out anything that is for somebody else."
	checkText = "%s waits for your answer to %s, and a command that you began for it is still running. " +
		"If your work is done and that command is meant to keep running, reply explicitly now. Otherwise end your turn: you will be woken when it ends."
	lostWorkText = "%s still waits for your answer to %s. Your harness was ended, and with it the background work that you had begun for that. " +
		"Check what was done, carry on, and give the answer as your final text."
	retryText   = "The work on %s's mail %s failed, and is to be tried again. That mail is earlier in this conversation. Check what was done, then carry on."
	restartText = "Your last turn was cut short because supercode restarted. Nobody interrupted it, whatever your harness has noted above. " +
		"Your last command may or may not have finished: check what was done, then carry on."
	unpauseText = "Your model could not be reached, and now can. Carry on with what is above, and repeat nothing that is done."
	unreadText  = "You have yet to deal with the mail above."
)

// prompt stores a prompt, about an ask unless that is the zero Mail. It comes from the asker, so that a session's own reply tool reaches them.
func (m *machine) prompt(kind bus.PromptKind, about projections.Mail, text string) {
	from, found := m.view.Mailbox(about.FromMailbox)
	if !found {
		from = System()
	}
	prompt := Compose(m.view, m.now, from, m.box, about)
	prompt.Kind, prompt.Prompt, prompt.Body, prompt.Mode = bus.Prompt, kind, text, bus.AfterTurn
	if about.ID != "" {
		cause := causeOf(m.view, about, false)
		prompt.Tasks, prompt.Root, prompt.Hops = liveTasks(m.view, m.box, cause.Tasks), cause.Root, cause.Hops
		if about.Ask && !slices.Contains(prompt.Tasks, about.ID) {
			prompt.Tasks = append(prompt.Tasks, about.ID) // the same step has reopened it
		}
	}
	m.ledger.Events = append(m.ledger.Events, StoredEvent(prompt, nil))
}

// promptToContinue has the model carry on. The prompt is no cause of the turn, which has those of the one that it continues.
func (m *machine) promptToContinue(text string) {
	m.prompt(bus.ContinuePrompt, projections.Mail{}, text)
}

// hasPrompt reports whether a prompt is on its way.
func (m *machine) hasPrompt() bool {
	for input := range m.view.Each(projections.Inputs(m.box.ID)) {
		if attempt, _ := m.state.Carrying(input.ID); input.Kind == bus.Prompt && attempt.State != bus.AttemptEntered {
			return true
		}
	}
	return false
}

// canPrompt reports whether the session has come to rest, with a way in and nothing on its way that would say more.
func (m *machine) canPrompt() bool {
	reachable := Proves(m.box) || m.box.State() == bus.SessionStopped && m.box.Session.Halted == 0
	_, unsettled := m.state.Find(inState(bus.AttemptBegun, bus.AttemptInDoubt))
	return reachable && !unsettled && m.box.Turn == nil && !m.occupied() && m.state.Pause.Kind == "" && !m.hasPrompt() &&
		m.view.Count(projections.Owed(m.box.ID, bus.Interrupting)) == 0
}

// promptUnheard gives a turn to what entered the conversation too late for the last one.
func (m *machine) promptUnheard() {
	unheard := m.attempts(func(a bus.Attempt) bool { return a.State == bus.AttemptEntered && !a.Parked })
	if _, entered := m.state.Find(inState(bus.AttemptEntered)); !entered || !m.canPrompt() {
		return
	}
	if len(unheard) == 0 {
		m.failUnheardAsks()
		return
	}
	wakes := false
	for _, a := range unheard {
		wakes = wakes || slices.ContainsFunc(m.deliveries(a), func(mail projections.Mail) bool {
			return mail.State.Unread() && mail.Mode != bus.Queue && mail.Prompt != bus.ContinuePrompt
		})
		a.Parked = true
		m.move(a, a.State)
	}
	if wakes {
		m.promptToContinue(unreadText)
	}
}

// failUnheardAsks ends the wait for an ask that has had its prompt, and that still no model has read.
func (m *machine) failUnheardAsks() {
	for _, a := range m.attempts(inState(bus.AttemptEntered)) {
		for _, ask := range m.deliveries(a) {
			if ask.Open() && ask.Mode != bus.Queue {
				reason := "it is in the conversation, but no model has taken it: " + cmp.Or(m.state.Backoff.Fault, "two turns ended before that")
				m.ledger.Record(ask, bus.Receipt{State: bus.MailFailed, Reason: reason, Session: m.box.Session.ID})
			}
		}
	}
}

// withdrawInputs fails the inputs that have lost their point before their attempt.
func (m *machine) withdrawInputs() {
	for input := range m.view.Each(projections.Inputs(m.box.ID)) {
		if _, tried := m.state.Carrying(input.ID); tried {
			continue
		}
		about, _ := m.view.Mail(input.InReplyTo)
		switch {
		case input.Kind == bus.Prompt && about.Ask && !about.Open():
			m.ledger.Record(input, bus.Receipt{State: bus.MailFailed, Reason: "its ask is settled"})
		case input.Mode == bus.Queue && !m.busy():
			m.ledger.Record(input, bus.Receipt{State: bus.MailFailed, Reason: "the turn has ended, so there is none to steer"})
		}
	}
}

// failInputs fails the inputs that are in no attempt, or only the prompts among them.
func (m *machine) failInputs(why string, onlyPrompts bool) {
	for input := range m.view.Each(projections.Inputs(m.box.ID)) {
		if _, tried := m.state.Carrying(input.ID); !tried && (!onlyPrompts || input.Kind == bus.Prompt) {
			m.ledger.Record(input, bus.Receipt{State: bus.MailFailed, Reason: why})
		}
	}
}
