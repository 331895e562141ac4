package main

import (
	"fmt"
	"path/filepath"
	"time"

	"supercode/bus"
)

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return names
}

func benchBus(b *bench) {
	const senders, sends = 256, 256 * 20
	names, body := numbered("worker", senders), prose(bodySize)
	s := b.newSite(names...)
	baseline := startBare(b.ctx, filepath.Join(s.Dir, "bare"))
	b.cleanup(baseline.close)
	send := func(i int) {
		call(s, bus.SendMessage, bus.Send{As: names[i%senders], To: names[(i+1)%senders], Body: body})
	}
	publish := func(int) { baseline.publish(b.ctx, body) }

	m := b.medians(rounds{2000, 5 * time.Second}, timed(func() { send(0) }), timed(func() { publish(0) }))
	b.report(row{"One sender", m[0], "a bare synced publish", m[1], atMost(3)})

	m = b.medians(rounds{9, 15 * time.Second},
		timed(func() { b.parallel(senders, sends, send) }), timed(func() { b.parallel(senders, sends, publish) }))
	b.report(row{fmt.Sprint(senders, " senders"), rate(sends, m[0]), "bare synced publishes", rate(sends, m[1]), atLeast(1.5)})
}
