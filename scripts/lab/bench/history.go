package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/embedded"
)

const (
	workingAgents = 50
	// recentMail is what the last hour holds, in both logs.
	recentMail = 200
)

func benchHistory(b *bench) {
	names := numbered("worker", workingAgents)
	small, long := b.newSite(names...), b.newSite(names...)
	agents := call(long, bus.ListPeers, bus.Who{})
	// A tenth of the long log's events are turns. The small log has one a day for each agent, so that both print the same rows.
	small.addTurns(8*workingAgents, names)
	long.addTurns(b.events/20, names)
	long.lengthen(b.events, agents)
	bareDir := long.copyLog()
	with := " with " + count(b.events) + " events"

	// JetStream dates what it stores, so no log can be made an hour old. An instant takes the place of "1h".
	since := time.Now().Format(time.RFC3339Nano)
	for _, s := range []*site{small, long} {
		s.cli("whoami")() // its projections may take longer to catch up than connect waits
		s.connect()
		s.fill(recentMail, bus.Send{As: "worker-0", To: "worker-1", Body: prose(bodySize)})
		s.fill(1, bus.Send{As: "worker-0", To: "worker-1", Body: "Here is the needle #1."})
		expect(strings.Count(s.must("log", "--since", since, "--json"), "\n") == recentMail+1, "the last hour is not its %d messages", recentMail+1)
		expect(strings.Count(s.must("usage"), "worker-") == workingAgents, "usage lacks agents")
	}
	for _, command := range []string{"log --since 1h", "usage", "usage --since 1d", "usage --by day"} {
		args := strings.Fields(strings.Replace(command, "1h", since, 1))
		m := b.medians(rounds{200, 4 * time.Second}, long.cli(args...), small.cli(args...))
		b.report(row{"`" + command + "`" + with, m[0], "a small log", m[1], atMost(1.5)})
	}

	baseline := startBare(b.ctx, bareDir)
	defer baseline.close()
	// The last has no word that could spare decoding an event.
	for _, pattern := range []string{"needle", "(?i)NEEDLE", `[#%]\d`} {
		search := timed(func() {
			found := must(long.Command(b.ctx, "supercode", "log", "--grep", pattern, "--json").Output())
			expect(bytes.Count(found, []byte("\n")) == 1, "%s is not found once", pattern)
		})
		m := b.medians(rounds{2, 0}, search, timed(func() { baseline.scan(b, regexp.MustCompile(pattern)) }))
		b.report(row{fmt.Sprintf("`log --grep '%s'`%s", pattern, with), m[0], "a bare consumer's scan", m[1], atMost(1.5)})
	}

	// Every message matches this.
	printer := long.Command(b.ctx, "supercode", "log", "--grep", "retry", "--json")
	output, began := must(printer.StdoutPipe()), time.Now()
	check(printer.Start())
	buffer := make([]byte, 1<<16)
	n := must(output.Read(buffer))
	b.report(row{work: "The first line of a `--grep` that all mail matches", figure: duration(time.Since(began))})
	var peak quantity
	lines := 0
	for err := error(nil); err == nil; n, err = output.Read(buffer) {
		lines += bytes.Count(buffer[:n], []byte("\n"))
		if peak.unit == "" && lines > b.events/4 {
			peak = memory(printer.Process.Pid, peakResident)
		}
	}
	check(printer.Wait())
	expect(lines > b.events/4, "it printed %d lines", lines)
	b.report(row{work: "Its memory at the peak, " + count(b.events/4) + " lines on", figure: peak, target: within(megabytes(50e6))})
	b.report(row{work: "The daemon's memory after that", figure: memory(long.pid, resident), target: within(megabytes(150e6))})
}

// addTurns stops the daemon, and appends that many turns, spread over those mailboxes and the last week.
func (s *site) addTurns(turns int, mailboxes []string) {
	check(s.StopDaemon())
	server := must(embedded.Start(embedded.Options{Home: s.State}))
	defer server.Close()
	h, began := longLog{site: s, log: server.Log()}, time.Now().AddDate(0, 0, -7)
	for i := range turns {
		event := bus.Event{Type: bus.TurnOpened, At: began.Add(7 * 24 * time.Hour / time.Duration(turns) * time.Duration(i)), Mailbox: mailboxes[i%len(mailboxes)]}
		event.Turn = &bus.Turn{ID: "t-" + bus.RandomHex(12)}
		h.add(event)
		event.Type, event.Turn.Status, event.Turn.Tokens = bus.TurnClosed, bus.TurnCompleted, bus.Tokens{Input: 40_000, Output: 900}
		h.add(event)
	}
	h.flush()
}

// copyLog gives a directory from which a bare server can serve the log of a stopped daemon.
func (s *site) copyLog() string {
	dir := filepath.Join(s.Dir, "bare")
	check(os.CopyFS(filepath.Join(dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT), os.DirFS(filepath.Join(s.State.Log(), server.JetStreamStoreDir, "DAEMON"))))
	return dir
}

// scan is the least that any search does: it receives each event, and matches its bytes without decoding them.
func (b bare) scan(run *bench, pattern *regexp.Regexp) {
	events := must(must(b.events.OrderedConsumer(run.ctx, jetstream.OrderedConsumerConfig{})).Messages(jetstream.PullMaxMessages(2000)))
	defer events.Stop()
	for range b.events.CachedInfo().State.Msgs {
		pattern.Match(must(events.Next(jetstream.NextContext(run.ctx))).Data())
	}
}
