package commands

import (
	"fmt"
	"slices"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// recordLinks logs how the machines that there are now differ from those that there were.
func recordLinks(s situation, links []bus.Link) (d decision[bus.Unlinked], err error) {
	l, ended := s.ledger(), bus.Unlinked{Machines: []string{}}
	for _, was := range s.Links() {
		if !slices.ContainsFunc(links, func(link bus.Link) bool { return link.Machine == was.Machine && link.ID == was.ID }) {
			ended.Machines, ended.Failed = append(ended.Machines, was.Machine), ended.Failed+unlink(s, l, was.Machine)
		}
	}
	for _, link := range links {
		if was, _ := s.Link(link.Machine); was.ID != link.ID || was.State != link.State {
			state := bus.Link{Machine: link.Machine, ID: link.ID, Hub: link.Hub, State: link.State}
			l.Events = append(l.Events, bus.Event{Type: bus.LinkChanged, Mailbox: link.Machine, Link: &state})
		}
	}
	return decision[bus.Unlinked]{events: l.Events, reply: always(ended)}, nil
}

// unlink ends a link, and counts the mail that fails with it. Mail that the machine has stored
// stays as it was last reported, unless somebody waits for its answer.
func unlink(s situation, l *delivery.Ledger, machine string) (failed int) {
	for _, id := range s.StandIns(machine) {
		for _, list := range []projections.List{projections.Unread(id), projections.Held(id), projections.Asked(id)} {
			for m := range s.Each(list) {
				before := "it was forwarded"
				switch crossed := m.State != bus.Stored && m.Last().Door == bus.LinkDoor; {
				case crossed && !m.Ask:
					continue
				case crossed:
					before = "an answer came"
				case s.MayHaveCrossed(m):
					before = "that machine said whether it had stored it"
				}
				l.Record(m, bus.Receipt{State: bus.MailFailed, Reason: fmt.Sprintf("the link to %s ended before %s", machine, before)})
				failed++
			}
		}
	}
	l.Events = append(l.Events, bus.Event{Type: bus.LinkEnded, Mailbox: machine})
	return failed
}

// allowNames opens names to a machine. A name need not exist yet, since sessions come and go.
func allowNames(s situation, cmd bus.Allowance) (d decision[bus.LinkStatus], err error) {
	link, err := s.FindLink(cmd.Machine)
	if err != nil {
		return d, err
	}
	was := slices.Clone(link.Allowed)
	for _, typed := range cmd.Names {
		name, err := localName(s, typed)
		switch {
		case err != nil:
			return d, err
		case cmd.Remove && !link.Allows(name):
			return d, bus.Errorf(bus.NotFound, "%q is not open to %s; `supercode link list` shows what is", name, link.Machine)
		case cmd.Remove:
			link.Allowed = slices.DeleteFunc(link.Allowed, func(allowed string) bool { return projections.SameName(allowed, name) })
		case link.Allows(name):
		case len(link.Allowed) == bus.MaxShared:
			return d, bus.Errorf(bus.Invalid, "at most %d names can be open to one machine", bus.MaxShared)
		default:
			link.Allowed = append(link.Allowed, name)
		}
	}
	if !slices.Equal(was, link.Allowed) {
		d.events = []bus.Event{{Type: bus.LinkAllowed, Mailbox: link.Machine, Link: &link.Link}}
	}
	d.reply = func(v *projections.View) bus.LinkStatus { return v.Status(link) }
	return d, nil
}

// localName gives the name that typed stands for on this machine.
func localName(s situation, typed string) (string, error) {
	address, err := bus.ParseAddress(typed)
	switch {
	case err != nil:
		return "", err
	case address.Machine == "":
		return bus.CleanName(address.Name)
	}
	b, err := s.Resolve(typed)
	return b.Name(), err
}

// isOpen reports whether a name is open to any machine.
func isOpen(s situation, name string) bool {
	return slices.ContainsFunc(s.Links(), func(link projections.Link) bool { return link.Allows(name) })
}
