package main

import (
	"fmt"
	"path/filepath"
	"time"

	"supercode/bus"
)

func benchIdle(b *bench) {
	const sessions, calming, watch = 20, 5 * time.Second, 20 * time.Second
	harnesses := []string{"claude-code", "codex", "pi"}
	s := b.siteIn(b.newWorld(harnesses...))
	s.create("lead", "worker")
	s.must(sendArgs("worker", prose(bodySize))...)
	s.must("message", "inbox", "--as", "worker")
	b.pause(calming)
	b.report(row{work: "The daemon's memory, idle", figure: memory(s.pid, resident), target: within(megabytes(40e6))})
	b.report(row{work: "Of that, what is not the program's own file", figure: memory(s.pid, anonymous)})

	names := numbered("worker", sessions)
	b.parallel(2, sessions, func(i int) {
		s.host(names[i], harnesses[i%len(harnesses)])
		s.mailing(names[i])()
	})
	bare := s.spawnBare(filepath.Join(s.Dir, "bare")).Cmd.Process.Pid
	b.pause(calming)
	ours, theirs := cpuTime(s.pid), cpuTime(bare)
	b.pause(watch)
	share := func(used time.Duration) quantity { return quantity{100 * used.Seconds() / watch.Seconds(), "%"} }
	with := fmt.Sprintf(", idle with %d hosted sessions", sessions)
	b.report(row{"The daemon's share of a core" + with, share(cpuTime(s.pid) - ours), "a bare JetStream server", share(cpuTime(bare) - theirs), atMost(1.2)})
	b.report(row{work: "The daemon's memory" + with, figure: memory(s.pid, resident)})
	for _, name := range names {
		peer := call(s, bus.FindPeer, bus.Target{Name: name})
		expect(peer.State == bus.SessionIdle, "%s is %s", name, peer.State)
	}
}
