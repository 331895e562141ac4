package main

import (
	"fmt"
	"time"

	"supercode/bus"
	"supercode/bus/client"
)

// benchSoak sends, reads and looks, at a steady rate and on ever new connections, and watches the daemon's memory.
func benchSoak(b *bench) {
	const mailboxes, perSecond = 20, 500
	names := numbered("worker", mailboxes)
	s := b.newSite(append(names, "lead")...)
	var sizes []float64
	sent := 0
	for began := time.Now(); time.Since(began) < b.soak; sent += perSecond {
		next := time.Now().Add(time.Second)
		b.parallel(4, mailboxes, func(i int) {
			c := must(client.Dial(s.State))
			defer c.Close()
			for range perSecond / mailboxes {
				must(client.Call(b.ctx, c, bus.SendMessage, bus.Send{As: "lead", To: names[i], Body: prose(bodySize)}))
			}
			s.must("message", "inbox", "--as", names[i])
		})
		s.must("who")
		s.must("status")
		b.pause(time.Until(next))
		sizes = append(sizes, memory(s.pid, resident).amount)
	}
	// The first quarter fills the caches, which are bounded.
	quarter := func(n int) quantity {
		return quantity{median(sizes[len(sizes)*(n-1)/4 : max(len(sizes)*n/4, 1)]), "MB"}
	}
	work := fmt.Sprintf("Memory in the last quarter of %s, with %s messages sent and read", b.soak, count(sent))
	b.report(row{work, quarter(4), "the second quarter", quarter(2), atMost(1.1)})
	b.report(row{work: "Memory, at its peak", figure: memory(s.pid, peakResident), target: within(megabytes(150e6))})
}
