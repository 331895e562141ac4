package delivery

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"supercode/bus"
	"supercode/projections"
)

// World is all that a step may depend on.
type World struct {
	View *projections.View
	Now  time.Time
	// Claimed reports whether the asker of that ask is waiting to take its answer as a result.
	Claimed func(ask string) bool
}

// Effects are what the mailer is to do. They follow from the state alone, so each is asked for until an observation ends the need.
type Effects struct {
	// Attempt is to be made, once.
	Attempt *bus.Attempt
	// Start asks for a hosted agent's runtime.
	Start bool
	// Interrupt is the id of a turn to interrupt, once.
	Interrupt string
	// Wake is when to step again, if nothing happens first.
	Wake time.Time
}

// machine is one step of one mailbox. It reads the state from before the step.
type machine struct {
	ledger *Ledger
	view   *projections.View
	now    time.Time
	box    projections.Mailbox
	state  projections.Delivery
	// at is when what is observed happened.
	at time.Time

	claimed func(ask string) bool
	fact    bus.DeliveryFact
	effects Effects
}

func newMachine(w World, box projections.Mailbox) *machine {
	return &machine{ledger: NewLedger(w.View, w.Now), view: w.View, now: w.Now, at: w.Now, box: box, state: box.Delivery, claimed: w.Claimed}
}

// Step decides what follows from one observation of a mailbox. Effects come only from a bus.SawTime that has no events.
func Step(w World, mailbox string, o bus.Observation) ([]bus.Event, Effects) {
	box, found := w.View.Mailbox(mailbox)
	if !found || box.Deleted || box.Remote != nil || box.Plain() && !box.Followed() || box.ID != mailbox && o.Kind == bus.SawTime {
		return nil, Effects{}
	}
	m := newMachine(w, box)
	m.at, m.fact.Cursor = cmp.Or(o.At, w.Now), o.Cursor
	o.Reason = bus.Clip(o.Reason, MaxReason)
	if observe, known := observers[o.Kind]; known {
		observe(m, o)
	}
	// One that changes nothing costs no event, and may be given again.
	if m.changed() {
		m.fact.Kept = o.Kept
	}
	return m.events(), m.effects
}

var observers = map[bus.ObservationKind]func(*machine, bus.Observation){
	bus.SawAccepted:   ofAttempt((*machine).accepted),
	bus.SawDeclined:   ofAttempt((*machine).declined),
	bus.SawDoubt:      ofAttempt((*machine).doubted),
	bus.SawDropped:    ofAttempt((*machine).dropped),
	bus.SawBlocked:    ofAttempt((*machine).blocked),
	bus.SawRejected:   ofAttempt((*machine).rejected),
	bus.SawHeld:       ofAttempt((*machine).held),
	bus.SawReleased:   ofAttempt((*machine).released),
	bus.SawUnwatched:  ofAttempt((*machine).unwatched),
	bus.SawFailed:     (*machine).failed,
	bus.SawTurnBegin:  (*machine).turnBegan,
	bus.SawInput:      (*machine).inputEntered,
	bus.SawToolResult: (*machine).toolResultEntered,
	bus.SawModel:      (*machine).modelHeard,
	bus.SawPause:      (*machine).modelPaused,
	bus.SawWorkBegin:  (*machine).workBegan,
	bus.SawWorkEnd:    (*machine).workEnded,
	bus.SawTurnEnd:    (*machine).turnEnded,
	bus.SawSilence:    (*machine).stalled,
	bus.SawActivity:   (*machine).stalled,
	bus.SawQuiet:      (*machine).quiet,
	bus.SawEnd:        (*machine).sessionEnded,
	bus.SawSearch:     (*machine).searched,
	bus.SawRestart:    (*machine).restarted,
	bus.SawOwner:      (*machine).ownerAsked,
	bus.SawTime:       (*machine).advance,
}

// ofAttempt passes over a late word of an attempt that is closed.
func ofAttempt(observe func(*machine, bus.Attempt, bus.Observation)) func(*machine, bus.Observation) {
	return func(m *machine, o bus.Observation) {
		for _, a := range m.named(o) {
			observe(m, a, o)
		}
	}
}

// named gives the open attempts that an observation names, by their id or by their mail.
func (m *machine) named(o bus.Observation) []bus.Attempt {
	return m.attempts(func(a bus.Attempt) bool {
		return a.ID == o.Attempt || slices.ContainsFunc(slices.Concat(a.Deliveries, a.Repeats), func(id string) bool { return slices.Contains(o.Mail, id) })
	})
}

func (m *machine) attempts(match func(bus.Attempt) bool) (found []bus.Attempt) {
	for _, a := range m.state.Attempts {
		if match(a) {
			found = append(found, a)
		}
	}
	return found
}

func inState(states ...bus.AttemptState) func(bus.Attempt) bool {
	return func(a bus.Attempt) bool { return slices.Contains(states, a.State) }
}

// move logs that an attempt is in that state now.
func (m *machine) move(a bus.Attempt, state bus.AttemptState) {
	if a.State != state {
		a.State, a.Since = state, m.now
	}
	if state == bus.AttemptClosed {
		a = bus.Attempt{ID: a.ID, State: state}
	}
	m.fact.Attempts = append(m.fact.Attempts, a)
}

// deliveries gives the rows of an attempt's deliveries.
func (m *machine) deliveries(a bus.Attempt) (mail []projections.Mail) {
	for _, id := range a.Deliveries {
		if row, found := m.view.Mail(id); found {
			mail = append(mail, row)
		}
	}
	return mail
}

// receipts gives each of an attempt's deliveries the receipt.
func (m *machine) receipts(a bus.Attempt, receipt bus.Receipt) {
	receipt.Door = a.Door
	for _, mail := range m.deliveries(a) {
		m.ledger.Record(mail, receipt)
	}
}

func (m *machine) emit(event bus.Event) {
	event.Mailbox = m.box.ID
	m.ledger.Events = append(m.ledger.Events, event)
}

// reached reports whether a time has come, and otherwise has the mailbox stepped again then.
func (m *machine) reached(at time.Time) bool {
	if !m.now.Before(at) {
		return true
	}
	if m.effects.Wake.IsZero() || at.Before(m.effects.Wake) {
		m.effects.Wake = at
	}
	return false
}

func (m *machine) hasFact() bool { return !reflect.ValueOf(&m.fact).Elem().IsZero() }

func (m *machine) changed() bool { return len(m.ledger.Events) > 0 || m.hasFact() }

func (m *machine) events() []bus.Event {
	if !m.hasFact() {
		return m.ledger.Events
	}
	if n := len(m.ledger.Events); n == 0 || m.ledger.Events[n-1].Mailbox != m.box.ID {
		m.emit(bus.Event{Type: bus.DeliveryChanged})
	}
	m.ledger.Events[len(m.ledger.Events)-1].Delivery = &m.fact
	return m.ledger.Events
}
