package commands

import (
	"log/slog"
	"slices"
	"time"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// group is the commands that share one append. Each is decided against the projections plus the events ahead of it.
type group struct {
	tx      *projections.Tx
	after   uint64 // the last event in the log
	records []bus.Record
	// last is the event of the last record, until another command is decided.
	last *bus.Event
	// touched is the mailboxes whose delivery machines have yet to see the events.
	touched []string
}

func (g *group) position() uint64 { return g.after + uint64(len(g.records)) }

// add applies events. If one cannot be encoded, it adds none, and refuses.
func (g *group) add(events []bus.Event, now time.Time) (refusal, err error) {
	records := make([]bus.Record, len(events))
	for i := range events {
		event := &events[i]
		event.Format, event.At = bus.LogFormat, now
		if event.Receipt != nil {
			event.Receipt.At = now
		}
		data, err := bus.Encode(event)
		if err != nil {
			return bus.Errorf(bus.Invalid, "it cannot be stored: %v", err), nil
		}
		records[i] = bus.Record{Topic: event.Topic(), Data: data}
	}
	for i := range events {
		g.records, g.last = append(g.records, records[i]), &events[i]
		if err := g.tx.Apply(g.position(), events[i]); err != nil {
			return nil, err
		}
		for _, mailbox := range append([]string{events[i].Mailbox}, delivery.Teammates(g.tx.View, events[i])...) {
			if !slices.Contains(g.touched, mailbox) {
				g.touched = append(g.touched, mailbox)
			}
		}
	}
	return nil, nil
}

// join has the records that follow that position stored whole.
func (g *group) join(after uint64) {
	for i := int(after - g.after); i < len(g.records)-1; i++ {
		g.records[i].Joined = true
	}
}

// addStep adds what the delivery machine has decided, and reports whether that was anything.
// A fact by itself rides in the event before it, so an attempt costs a send no second fsync.
func (g *group) addStep(events []bus.Event, now time.Time) (added bool, err error) {
	if len(events) == 1 && events[0].Type == bus.DeliveryChanged && g.last != nil && g.last.Mailbox == events[0].Mailbox && g.last.Delivery == nil {
		carrier := *g.last
		carrier.Delivery = events[0].Delivery
		if data, err := bus.Encode(carrier); err == nil {
			g.records[len(g.records)-1].Data, g.last = data, &carrier
			events[0].Format, events[0].At = bus.LogFormat, now
			return true, g.tx.Apply(g.position(), events[0])
		}
	}
	refusal, err := g.add(events, now)
	if refusal != nil {
		slog.Error("a step of delivery was passed over", "error", refusal)
	}
	return len(events) > 0 && refusal == nil, err
}

// stepTouched steps each mailbox that the events have touched, until nothing more follows.
func (g *group) stepTouched(world delivery.World) error {
	for len(g.touched) > 0 && g.tx.Err() == nil {
		mailbox := g.touched[0]
		events, _ := delivery.Step(world, mailbox, bus.Observation{Kind: bus.SawTime})
		added, err := g.addStep(events, world.Now)
		if err != nil {
			return err
		}
		if !added {
			g.touched = g.touched[1:]
		}
	}
	return g.tx.Err()
}
