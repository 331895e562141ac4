package commands

import (
	"cmp"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// maxHops keeps another machine's count far from overflowing.
const maxHops = 1 << 20

// recordArrival takes in a batch. Taking it a second time changes nothing.
func recordArrival(s situation, cmd bus.Arrival) (d decision[[]bus.Landing], err error) {
	l, err := newLinkLedger(s, cmd.Machine)
	if err != nil {
		return d, err
	}
	if batch := cmd.Batch; len(batch.Items) > projections.MaxItems || max(len(batch.Seen), len(batch.Gone)) > bus.MaxShared {
		return d, bus.Errorf(bus.Invalid, "%s sent a batch that is over the limit", cmd.Machine)
	}
	l.takePresence(cmd.Batch)
	var landings []bus.Landing
	for _, item := range cmd.Batch.Items {
		switch {
		case item.Receipt != nil:
			l.takeReceipt(*item.Receipt)
		case item.Letter != nil:
			landing := bus.Landing{ID: bus.Clip(item.Letter.ID, bus.MessageIDLen), State: bus.Stored}
			if err := l.takeLetter(*item.Letter); err != nil {
				landing.State, landing.Reason = bus.MailFailed, err.Error()
			}
			landings = append(landings, landing)
		}
	}
	return decision[[]bus.Landing]{events: l.ledger.Events, reply: func(v *projections.View) []bus.Landing {
		for i, landing := range landings {
			if landing.State == bus.MailFailed {
				continue
			}
			m, _ := v.Mail(landing.ID)
			progress := delivery.StatusOf(v, m, bus.Stored)
			landings[i].To, landings[i].Reason = bus.PartyAt(m.To), progress.Reason
			if m.State == bus.Held {
				landings[i].State = bus.Held
			}
		}
		return landings
	}}, nil
}

// takeLetter stores a message unless it is here already, or says why it is refused.
func (l *linkLedger) takeLetter(letter bus.Letter) error {
	machine := l.link.Machine
	if err := checkLetter(letter); err != nil {
		return err
	}
	if first, found := l.mail(letter.ID); found {
		if first.FromMachine != machine {
			return bus.Errorf(bus.Invalid, "another message has the id %s", letter.ID)
		}
		return nil
	}
	parent, _ := l.sentThere(letter.InReplyTo)
	to, err := l.Resolve(letter.To.On(l.Machine().Name).String())
	author, _ := l.Mailbox(parent.FromMailbox)
	replies, open := err == nil && author.ID == to.ID, err == nil && l.Opens(l.link, to)
	if !replies && (!open || letter.Kind != bus.Written) {
		return l.unreachable(letter.To)
	}

	from := projections.StandIn(machine, letter.From)
	from.Remote.Vouched = letter.Vouched && open
	m := delivery.Compose(l.View, l.now, from, to, parent)
	m.ID, m.FromMachine, m.Thread, m.InReplyTo = letter.ID, machine, cmp.Or(parent.Thread, letter.Thread), letter.InReplyTo
	m.Subject, m.Body, m.Mode, m.Kind, m.Ask, m.Hops = letter.Subject, letter.Body, letter.Mode, letter.Kind, letter.Ask, letter.Hops
	if isRealDate(letter.CreatedAt) && letter.CreatedAt.Before(m.CreatedAt) {
		m.CreatedAt = letter.CreatedAt.UTC()
	}
	if replies {
		parent = l.forwarded(parent, bus.Landing{})
		m.Answers = letter.Answers && m.Kind != bus.Notice && parent.State != bus.Answered && parent.State != bus.MailFailed
	}
	if m.Answers {
		parent = l.step(parent, bus.Receipt{State: bus.Delivered})
	}
	var hold *bus.Receipt
	if m.Kind == bus.Notice {
		// It goes by that machine's name, so that it cannot pass for one of ours, and wakes nobody.
		m.FromMailbox, m.FromName, m.Mode, m.Ask = projections.SystemMailbox, projections.SystemMailbox+"@"+machine, bus.Queue, false
		m.Subject, m.Body = "", bus.Clip(m.Body, 2*delivery.MaxReason)
	} else {
		hold = guard(l.situation, from, to, m, parent)
	}
	l.ledger.Events = append(l.ledger.Events, delivery.StoredEvent(m, hold))
	l.changed[m.ID] = projections.Mail{Message: m}
	if m.Answers {
		parent.State = bus.Answered
		l.ledger.SetState(parent.ID, bus.Answered)
		l.changed[parent.ID] = parent
	}
	return nil
}

// isRealDate reports whether another machine's time is set, and has a year that JSON can encode.
func isRealDate(t time.Time) bool {
	year := t.UTC().Year()
	return year > 1 && year < 10000
}

// unreachable says the same of a name that does not exist and of one that is closed.
func (l *linkLedger) unreachable(to bus.Party) error {
	here, there := l.Machine().Name, l.link.Machine
	if l.link.Allows(to.Name) && len(l.Shared(to.Name)) > 1 {
		return bus.Errorf(bus.NotFound, "several sessions on %s are named %q; use one's address, from `supercode who --json`", here, to.Name)
	}
	return bus.Errorf(bus.NotFound, "%s does not exist, or is not open to %s; the owner of %s opens a name with `supercode link allow %[2]s NAME`", to.On(here), there, here)
}

// checkLetter refuses what a send on this machine could not have made.
func checkLetter(letter bus.Letter) error {
	switch {
	case !bus.IsMessageID(letter.ID) || !bus.IsMessageID(letter.Thread) || letter.InReplyTo != "" && !bus.IsMessageID(letter.InReplyTo):
		return bus.Errorf(bus.Invalid, "an id is m- and 24 hex digits")
	case letter.Mode != bus.Wake && letter.Mode != bus.Queue && letter.Mode != bus.AfterTurn,
		letter.Kind != bus.Written && letter.Kind != bus.TurnText && letter.Kind != bus.Notice:
		return bus.Errorf(bus.Invalid, "the receiving machine does not know this kind of message; upgrade supercode there")
	case letter.Hops < 0 || letter.Hops > maxHops:
		return bus.Errorf(bus.Invalid, "its count of hops is out of range")
	case strings.Contains(letter.From.Name, letter.ID):
		return bus.Errorf(bus.Invalid, "a message cannot contain its own id, which closes its envelope")
	}
	to := letter.To.On("").String()
	return cmp.Or(
		checkParty(letter.From),
		bus.CheckLine("recipient", to, 4*bus.MaxName),
		checkSend(bus.Send{ID: letter.ID, To: to, Subject: letter.Subject, Body: letter.Body}),
	)
}

// checkParty refuses a name or an address that could read as something else. The
// name of an unnamed session includes its directory's, and so may be longer than an agent's.
func checkParty(p bus.Party) error {
	if strings.TrimSpace(p.Name) == "" || strings.Contains(p.Name, "@") {
		return bus.Errorf(bus.Invalid, "the sender's name is empty or contains @")
	}
	return cmp.Or(bus.CheckLine("sender's name", p.Name, 5*bus.MaxName), checkAddress(p))
}

func checkAddress(p bus.Party) error {
	if p.Kind == "" || p.Kind != bus.Slug(p.Kind) || p.ID == "" {
		return bus.Errorf(bus.Invalid, "the sender has no address")
	}
	return bus.CheckLine("sender's address", p.ID, 2*bus.MaxName)
}
