package commands

import (
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// retry tries failed mail and asks again.
func retry(s situation, cmd bus.Selection) (d decision[bus.Retried], err error) {
	by, err := s.Acting(s.caller, cmd.As)
	if err != nil {
		return d, err
	}
	mail, err := selected(s, cmd.IDs)
	if err != nil {
		return d, err
	}
	for _, m := range mail {
		if err := s.may(by, authority.Retry, authority.Target{Mail: m}); err != nil {
			return d, err
		}
		to, _ := s.Mailbox(m.ToMailbox)
		if needsConsent(s, by, to, m) {
			return d, bus.Errorf(bus.Forbidden, "%s now has more freedom than you, so only the owner may retry %s", to.Name(), m.ID)
		}
		events, err := delivery.Retry(s.world(), m)
		if err != nil {
			return d, err
		}
		d.events = append(d.events, events...)
	}
	d.reply = func(v *projections.View) (retried bus.Retried) {
		for _, was := range mail {
			m, _ := v.Mail(was.ID)
			retried.Messages = append(retried.Messages, delivery.StatusOf(v, m, bus.Stored).Progress)
		}
		return retried
	}
	return d, nil
}

// abandon gives up asks, and all those that their work has caused.
func abandon(s situation, cmd bus.Selection) (d decision[bus.Changed], err error) {
	by, err := s.Acting(s.caller, cmd.As)
	if err != nil {
		return d, err
	}
	asks, err := selected(s, cmd.IDs)
	if err != nil {
		return d, err
	}
	for _, ask := range asks {
		if err := s.may(by, authority.Abandon, authority.Target{Mail: ask}); err != nil {
			return d, err
		}
		if !ask.Ask || ask.State == bus.Answered {
			return d, bus.Errorf(bus.Invalid, "%s is no open ask: it is %s", ask.ID, ask.State)
		}
	}
	changed, named := bus.Changed{IDs: []string{}}, len(asks)
	for i := 0; i < len(asks); i++ {
		ask := asks[i]
		if !ask.Open() || slices.Contains(changed.IDs, ask.ID) {
			continue
		}
		asker, _ := s.Mailbox(ask.FromMailbox)
		events, caused := delivery.Abandon(s.world(), ask, by.Name(), i < named && asker.ID != by.ID)
		d.events, changed.IDs, asks = append(d.events, events...), append(changed.IDs, ask.ID), append(asks, caused...)
	}
	d.reply = always(changed)
	return d, nil
}

// dismiss clears the rows of `status` that only report.
func dismiss(s situation, cmd bus.Dismissal) (d decision[bus.Changed], err error) {
	setbacks, ids := s.Setbacks(), cmd.IDs
	if cmd.All {
		ids = nil
		for _, setback := range setbacks {
			ids = append(ids, setback.ID)
		}
	}
	changed := bus.Changed{IDs: []string{}}
	for _, typed := range ids {
		id := strings.ToLower(strings.TrimSpace(typed))
		i := slices.IndexFunc(setbacks, func(setback bus.Setback) bool { return setback.ID == id || slices.Contains(setback.Mail, id) })
		if i < 0 {
			return d, bus.Errorf(bus.NotFound, "no failure with the id %.80q is in `supercode status`; a row that still waits for something cannot be dismissed", typed)
		}
		d.events, changed.IDs = append(d.events, delivery.Dismiss(setbacks[i], id)), append(changed.IDs, id)
	}
	d.reply = always(changed)
	return d, nil
}
