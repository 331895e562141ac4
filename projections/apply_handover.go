package projections

import "supercode/bus"

// handOver has an agent leave its session. Unlike a reset it keeps the agent's history, and the causes of the turn that is to be carried on.
func (tx *Tx) handOver(b *Mailbox, event bus.Event) {
	causes, halted, trusted := b.Delivery.Causes, b.Session.Halted, b.Trusted
	tx.forgetSession(b)
	b.Agent, b.Handover, b.Bound = event.Agent, *event.Handover, event.At
	b.Delivery.Causes, b.Session.Halted, b.Trusted = causes, halted, trusted
}
