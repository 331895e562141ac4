package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"supercode/bus"
)

const (
	manyAgents = 1000
	minEvents  = 20_000
)

func benchScale(b *bench) {
	// The fresh store has the same agents, since `who` prints them all.
	names := append(numbered("worker", manyAgents-1), "lead")
	fresh, long := b.newSite(names...), b.newSite(names...)
	agents := slices.DeleteFunc(call(long, bus.ListPeers, bus.Who{}), func(p bus.Peer) bool { return p.Owner })
	early := long.lengthen(b.events, agents)
	with := " with " + count(b.events) + " events"

	bareDir := long.copyLog()
	var peak quantity
	rebuild := func() time.Duration {
		check(long.StopDaemon())
		check(os.RemoveAll(long.State.Projections()))
		took := long.cli("whoami")()
		peak = memory(must(long.DaemonPID()), peakResident)
		return took
	}
	replay := timed(func() {
		baseline := startBare(b.ctx, bareDir)
		defer baseline.close()
		baseline.replay(b.ctx, must(os.MkdirTemp(long.Dir, "replay")))
	})
	m := b.medians(rounds{count: 1}, replay, rebuild)
	b.report(row{"Rebuild" + with, rate(b.events, m[1]), "a bare replay into Pebble", rate(b.events, m[0]), atLeast(0.4)})
	b.report(row{work: "Memory, at its peak in that rebuild", figure: peak, target: within(megabytes(150e6))})

	long.connect()
	m = b.medians(rounds{5, 10 * time.Second}, long.restarting, long.restartingBare(bareDir))
	b.report(row{"Start after a kill" + with, m[0], "a bare JetStream start", m[1], atMost(2)})

	first := fresh.fill(1, bus.Send{As: "lead", To: "worker-0", Body: prose(bodySize)})[0]
	long.converse(early, 10)
	fresh.converse(first, len(call(long, bus.ShowThread, bus.Lookup{ID: early}).Messages)-1)
	for _, command := range []struct {
		name string
		on   func(s *site, id string) trial
	}{
		{"message send", func(s *site, _ string) trial { return s.cli(sendArgs("worker-1", prose(bodySize))...) }},
		{"message inbox", func(s *site, _ string) trial { return s.reading("worker-2", 5) }},
		{"who", func(s *site, _ string) trial { return s.cli("who") }},
		{"message show", func(s *site, id string) trial { return s.cli("message", "show", id) }},
		{"message thread", func(s *site, id string) trial { return s.cli("message", "thread", id) }},
		{"status", func(s *site, _ string) trial { return s.cli("status") }},
	} {
		m = b.medians(rounds{100, 2 * time.Second}, command.on(long, early), command.on(fresh, first))
		b.report(row{fmt.Sprintf("`%s`%s and %s agents", command.name, with, count(manyAgents)), m[0], "a fresh store", m[1], atMost(1.3)})
	}
	b.report(row{work: "Memory" + with + ", after those commands", figure: memory(long.pid, resident), target: within(megabytes(150e6))})
}

// converse adds n replies to the thread of a message.
func (s *site) converse(id string, n int) {
	s.fill(n, bus.Send{As: "lead", To: "worker-0", ReplyTo: id, Body: prose(bodySize)})
}

// restarting kills a daemon that has recent mail, and times a command that has to start the next.
func (s *site) restarting() time.Duration {
	s.fill(1000, bus.Send{As: "lead", To: "worker-3", Body: prose(bodySize)})
	check(s.KillDaemon())
	took := s.cli("whoami")()
	s.connect()
	return took
}

// restartingBare times the start of a bare server whose predecessor was killed.
func (s *site) restartingBare(dir string) trial {
	start := func() time.Duration {
		began := time.Now()
		server := s.spawnBare(dir)
		defer server.Kill()
		took := time.Since(began)
		events := must(strconv.Atoi(strings.TrimSpace(server.Stdout.String())))
		expect(events >= s.events, "the bare server found %d events", events)
		return took
	}
	start()
	return start
}
