package commands

import "supercode/bus"

// queueRelaySend logs what a relay is to send next.
func queueRelaySend(s situation, send bus.RelaySend) (d decision[bus.None], err error) {
	if _, queued := s.RelaySend(send.Relay); queued {
		return d, bus.Errorf(bus.Busy, "the relay %s has a send queued already", send.Relay)
	}
	send.At = s.now
	d.events = []bus.Event{{Type: bus.RelayQueued, Mailbox: send.Mailbox, Relay: &send}}
	return d, nil
}

// takeRelaySend gives a queued send out, once.
func takeRelaySend(s situation, relay string) (d decision[bus.RelaySend], err error) {
	send, queued := s.RelaySend(relay)
	if !queued {
		return d, nil
	}
	taken := bus.Event{Type: bus.RelayTaken, Mailbox: send.Mailbox, Relay: &bus.RelaySend{Relay: relay}}
	return decision[bus.RelaySend]{events: []bus.Event{taken}, reply: always(send)}, nil
}
