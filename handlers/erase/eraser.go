package erase

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/embedded"
)

// eraser applies a plan to records and files, and notes what it finds.
//
// A given string goes wherever it stands. A message's text goes from that message and from its copies: the
// envelope that a model was given, the tool call that sent it, a turn's last words, a notice that quotes it.
// Other messages that somebody wrote stay as they are.
type eraser struct {
	targets []target
	ids     []string
	found   findings
}

// target is a text to erase.
type target struct {
	*pattern
	of *message // nil for a given string
}

func newEraser(p plan) *eraser {
	e := &eraser{found: findings{keptFields: map[string]bool{}}}
	if p.Text != "" {
		e.targets = []target{{pattern: newPattern(p.Text)}}
	}
	for _, m := range p.Messages {
		e.ids = append(e.ids, m.ID)
		for _, text := range []string{m.Subject, m.Body} {
			if text = strings.TrimSpace(text); text != "" && text != bus.Erased {
				t := target{newPattern(text), &m}
				t.wholeWords = t.isShort()
				e.targets = append(e.targets, t)
			}
		}
	}
	return e
}

// isShort is true of a message's text that could as well be anybody's, such as "done".
func (t target) isShort() bool { return t.of != nil && len(t.text) < distinct }

func (t target) isNamedIn(record []byte) bool {
	return t.of != nil && bytes.Contains(record, []byte(t.of.ID))
}

// finder gives the places to erase in the strings of one record.
type finder func(s string) []span

// finderFor takes a short text for a copy only in a record that names its message, or that its sender made as it sent it.
func (e *eraser) finderFor(record []byte, mailbox string, at time.Time) finder {
	var finders []finder
	for _, t := range e.targets {
		named := t.isNamedIn(record)
		if !t.isShort() || named || mailbox == t.of.Sender && at.Sub(t.of.At).Abs() < time.Minute {
			finders = append(finders, t.find)
		}
		if named {
			finders = append(finders, t.findParts)
		}
	}
	return func(s string) (found []span) {
		for _, find := range finders {
			found = append(found, find(s)...)
		}
		return found
	}
}

// mayConcern is false of most records, and spares parsing them.
func (e *eraser) mayConcern(record []byte) bool {
	return slices.ContainsFunc(e.targets, func(t target) bool { return bytes.Contains(record, t.clue) || t.isNamedIn(record) })
}

// erase gives a string of an event or an output without what find finds, unless the log needs it as it is.
func (e *eraser) erase(at field, s string, find finder) string {
	spans := find(s)
	if len(spans) == 0 {
		return s
	}
	if id, _ := bus.ParseMessageID(s); at.isText() && (at.foreign || id != s) {
		return replace(s, spans)
	}
	if len(e.ids) == 0 { // a name that equals a message's text is no copy of it
		e.found.keptFields[at.name] = true
	}
	return s
}

// event is an embedded.Edit for EVENTS.
func (e *eraser) event(record embedded.Message) ([]byte, error) {
	if !e.mayConcern(record.Data) {
		return record.Data, nil
	}
	var event bus.Event
	if err := json.Unmarshal(record.Data, &event); err != nil {
		return nil, fmt.Errorf("event %d cannot be read: %w", record.Seq, err)
	}
	if len(e.ids) > 0 && (event.Agent != nil || event.Launch != nil) { // settings are no copy of a message
		return record.Data, nil
	}
	find, changedMessage := e.finderFor(record.Data, event.Mailbox, event.At), false
	edited, err := editJSON(record.Data, false, func(at field, s string) string {
		if event.Message == nil || at.parent != "message" {
			return e.erase(at, s, find)
		}
		erased := e.eraseInMessage(*event.Message, at, s, find)
		changedMessage = changedMessage || erased != s
		return erased
	})
	if changedMessage {
		e.found.ids = append(e.found.ids, event.Message.ID)
	}
	if !bytes.Equal(edited, record.Data) {
		e.found.events++
	}
	return edited, err
}

func (e *eraser) eraseInMessage(m bus.Message, at field, s string, find finder) string {
	named := slices.Contains(e.ids, m.ID)
	switch {
	case len(e.ids) == 0:
		return e.erase(at, s, find)
	case at.name != "body" && at.name != "subject":
		return s
	case named && at.name == "body":
		return bus.Erased
	case named:
		return ""
	}
	var spans []span
	for _, t := range e.targets {
		if !t.isShort() {
			spans = append(spans, t.find(s)...)
		}
	}
	if len(spans) > 0 && (m.Kind == bus.Written || m.Kind == bus.PersonInput) {
		e.found.keptMessages = append(e.found.keptMessages, m.ID)
		return s
	}
	return replace(s, spans)
}
