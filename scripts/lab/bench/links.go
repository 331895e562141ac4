package main

import (
	"fmt"
	"slices"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/world"
)

func benchLinks(b *bench) {
	const daemons, idle = 20, 20 * time.Second
	var machines []*linked.Machine
	for _, name := range numbered("machine", daemons) {
		machines = append(machines, must(linked.Name(b.newWorld(), name, "")))
	}
	hub, leaves := b.siteIn(machines[0].World), machines[1:]
	alone := memory(hub.pid, resident)
	b.cleanup(func() { linked.Unwire(leaves...) })
	check(linked.Link(b.ctx, machines[0], leaves...))
	crowded := memory(hub.pid, resident)

	sender, name := b.siteIn(leaves[0].World), leaves[0].Name
	for _, m := range machines {
		if m.Name != name {
			call(sender, bus.AllowNames, bus.Allowance{Machine: m.Name, Names: []string{"shown"}})
		}
	}
	traffic := func(during func()) quantity {
		var bytes int64
		for _, leaf := range leaves {
			bytes -= leaf.Wire.Bytes()
		}
		during()
		for _, leaf := range leaves {
			bytes += leaf.Wire.Bytes()
		}
		return quantity{float64(bytes) / 1000, "kB"}
	}
	b.pause(time.Second)
	quiet := traffic(func() { b.pause(idle) })
	change := traffic(func() {
		sender.create("shown")
		for _, m := range machines {
			must(world.Until(b.ctx, m.World, bus.ListPeers, bus.Who{}, func(peers []bus.Peer) bool {
				return slices.ContainsFunc(peers, func(p bus.Peer) bool { return p.Address == "sc:"+name+":agent:shown" })
			}))
		}
	})

	m := b.medians(rounds{1000, 5 * time.Second},
		sender.reaching(sender, name, name), sender.reaching(hub, name, machines[0].Name), sender.reaching(b.siteIn(leaves[1].World), name, leaves[1].Name))
	b.report(row{"From a send to a subscriber on the hub", m[1], "a local subscriber", m[0], atMost(3)})
	b.report(row{"From a send to a subscriber on another leaf", m[2], "a local subscriber", m[0], atMost(3)})
	b.report(row{work: fmt.Sprintf("The hub's memory, among %d daemons", daemons), figure: crowded, against: "before it listened", baseline: alone})
	b.report(row{work: fmt.Sprintf("Traffic to show one change of presence on %d machines", daemons-1), figure: change})
	b.report(row{work: fmt.Sprintf("Traffic on all links in %s of quiet", idle), figure: quiet})
}

// reaching times a send until a subscriber on there has it. It then waits for the
// sender's receipt, so that no trial pays for the one before.
func (s *site) reaching(there *site, from, machine string) trial {
	there.create("reader")
	send := bus.Send{To: "reader@" + machine, Body: prose(bodySize), Until: bus.Stored}
	until := bus.Stored
	if there != s {
		call(there, bus.AllowNames, bus.Allowance{Machine: from, Names: []string{"reader"}})
		until = bus.Handed
	}
	next := there.subscribe("sc.mail.reader.stored")
	return func() time.Duration {
		send.ID = bus.NewMessageID()
		data := must(bus.Encode(send))
		took := timed(func() {
			check(s.client.Conn().Publish(bus.SendMessage.Subject, data))
			next()
		})()
		progress := call(s, bus.AwaitProgress, bus.Await{ID: send.ID, Until: until})
		expect(progress.Reached, "a message is %+v", progress)
		return took
	}
}
