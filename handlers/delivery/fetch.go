package delivery

import (
	"slices"
	"strings"
	"unicode"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/projections"
)

// Proves reports whether a mailbox's session can show what its tools gave it. Any other reader's word is the proof.
func Proves(b projections.Mailbox) bool {
	return b.Session.State.Live() && b.Session.Door != bus.InboxDoor
}

// Fetch begins the attempt by which a session takes its own mail, and gives the messages that were free to be taken.
func Fetch(w World, box projections.Mailbox, ids []string) (events []bus.Event, taken []string) {
	m := newMachine(w, box)
	for _, id := range ids {
		mail, _ := m.view.Mail(id)
		if _, tried := m.state.Carrying(id); mail.ToMailbox == box.ID && mail.State == bus.Stored && !tried && !slices.Contains(taken, id) {
			taken = append(taken, id)
		}
	}
	if len(taken) > 0 {
		a := m.newAttempt(bus.FetchAttempt, taken)
		m.receipts(a, bus.Receipt{State: bus.Handed})
		m.move(a, bus.AttemptAccepted)
	}
	// Nobody makes a fetch again after a crash, so its attempt comes first: mail that was handed in none would wait for ever.
	if events = m.events(); len(events) > 1 {
		events[0].Delivery, events[len(events)-1].Delivery = events[len(events)-1].Delivery, nil
	}
	return events, taken
}

func isFetching(a bus.Attempt) bool {
	return a.Kind == bus.FetchAttempt && a.State == bus.AttemptAccepted
}

// Fetching reports whether a tool's result may be about to show mail.
func Fetching(b projections.Mailbox) bool {
	return slices.ContainsFunc(b.Delivery.Attempts, isFetching)
}

// toolResultEntered moves the mail that a result shows whole into an attempt of its own. The result can overtake the fetch's own record.
func (m *machine) toolResultEntered(o bus.Observation) {
	result := NewShown(o.Text)
	shows := func(id string) bool {
		mail, _ := m.view.Mail(id)
		return mail.ToMailbox == m.box.ID && mail.State.Unread() && result.Has(m.view, mail)
	}
	var shown []string
	for _, a := range m.attempts(isFetching) {
		var rest []string
		for _, id := range a.Deliveries {
			if shows(id) {
				shown = append(shown, id)
			} else {
				rest = append(rest, id)
			}
		}
		switch before := len(a.Deliveries); len(rest) {
		case before:
		case 0:
			m.move(a, bus.AttemptClosed)
		default:
			a.Deliveries = rest
			m.move(a, a.State)
		}
	}
	for _, id := range envelope.IDs(o.Text) {
		if _, tried := m.state.Carrying(id); !tried && !slices.Contains(shown, id) && shows(id) {
			shown = append(shown, id)
		}
	}
	if len(shown) > 0 {
		m.enter(m.newAttempt(bus.FetchAttempt, shown))
	}
}

// Shown is a text that a model was given, and that its harness may have cut anywhere.
type Shown struct{ gist string }

// NewShown gives the Shown of a text.
func NewShown(text string) Shown { return Shown{gist(text)} }

// Has reports whether it holds all of a message that a model is shown at once, as it is or as JSON.
func (s Shown) Has(v *projections.View, mail projections.Mail) bool {
	if mail.Kind == bus.Notice && mail.Answers {
		return strings.Contains(s.gist, mail.InReplyTo) // a wait gives the failure in words of its own
	}
	body := bus.Clip(v.Whole(mail).Body, bus.MaxShownBody)
	asJSON, _ := bus.Encode(body) // a string always encodes
	return strings.Contains(s.gist, gist(body)) || strings.Contains(s.gist, gist(string(asJSON)))
}

// gist is what survives of a text when a shell tool has trimmed it and changed its line ends.
func gist(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			return -1
		}
		return r
	}, text)
}

// giveBackFetches offers again what was fetched before the observation, and has not been shown.
func (m *machine) giveBackFetches() {
	for _, a := range m.attempts(isFetching) {
		if !a.Began.After(m.at) {
			m.giveBack(a, "it was fetched, but the main conversation was not shown all of it")
		}
	}
}
