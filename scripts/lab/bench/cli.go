package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"supercode/bus"
)

const (
	backlog = 10_000
	// settling is the time that a reader gets to start waiting. Too little would count against whichever was slow.
	settling = 60 * time.Millisecond
)

func benchCLI(b *bench) {
	s := b.newSite("lead", "worker", "waiter", "few", "many")
	empty, body := s.process(s.emptyProgram()), prose(bodySize)
	var amqSend, amqHear, amqList trial
	if b.amq != "" {
		s.Env["AMQ_NO_UPDATE_CHECK"] = "1"
		check(s.Command(b.ctx, b.amq, s.amqArgs("init", "--agents", "lead,worker,waiter,many")...).Run())
		amqSend = s.process(b.amq, s.amqSend("worker", body)...)
		amqHear = s.hearing(b.amq, s.amqArgs("monitor", "--me", "waiter", "--include-body", "--json"), s.amqSend)
		amqList = s.process(b.amq, s.amqArgs("list", "--me", "many", "--new", "--limit", "20", "--json")...)
	}
	versusAMQ := func(work string, ours, theirs quantity, t target) {
		if b.amq != "" {
			b.report(row{work, ours, "AMQ", theirs, t})
		}
	}

	work := "`message send`, whole process"
	m := b.medians(rounds{500, 10 * time.Second}, s.cli(sendArgs("worker", body)...), empty, amqSend)
	b.report(row{work, m[0], "an empty Go program", m[1], atMost(4)})
	versusAMQ(work, m[0], m[2], atMost(0.6))

	work = "From starting a send until `inbox --wait` has printed it"
	hear := s.hearing("supercode", []string{"message", "inbox", "--as", "waiter", "--wait", "--json"}, sendArgs)
	// A program starts more slowly on a machine that has been idle, as it has when the send starts.
	rested := func() time.Duration { b.pause(settling); return empty() }
	m = b.medians(rounds{60, 12 * time.Second}, hear, rested, amqHear)
	b.report(row{work, m[0], "an empty Go program", m[1], atMost(5.5)})
	versusAMQ(work, m[0], m[2], atMost(0.33))

	work = "`message inbox`, 20 of " + count(backlog) + " unread"
	s.fill(backlog-20, bus.Send{As: "lead", To: "many", Body: body})
	if b.amq != "" {
		s.fillAMQ(body)
	}
	m = b.medians(rounds{100, 8 * time.Second}, s.reading("many", 20), s.reading("few", 20), amqList)
	b.report(row{work, m[0], "20 of 20", m[1], atMost(1.3)})
	versusAMQ(work, m[0], m[2], atMost(0.05))

	s.sendToSeveral(body)
	s.countSyncs(body)
}

func sendArgs(to, body string) []string { return []string{"message", "send", "--as", "lead", to, body} }

func (s *site) amqArgs(args ...string) []string {
	return append(args, "--root", filepath.Join(s.Dir, "amq"))
}

func (s *site) amqSend(to, body string) []string {
	return s.amqArgs("send", "--me", "lead", "--to", to, "--body", body)
}

// fillAMQ copies one real message, each time under a new id, since sending them all would take a minute.
func (s *site) fillAMQ(body string) {
	s.process(s.amq, s.amqSend("many", body)...)()
	sent := must(filepath.Glob(filepath.Join(s.Dir, "amq/agents/many/inbox/new/*.md")))
	expect(len(sent) == 1, "AMQ keeps its mail somewhere else: found %q", sent)
	text, id := must(os.ReadFile(sent[0])), strings.TrimSuffix(filepath.Base(sent[0]), ".md")
	for range backlog - 1 {
		other := id[:len(id)-8] + bus.RandomHex(4)
		check(os.WriteFile(strings.Replace(sent[0], id, other, 1), bytes.ReplaceAll(text, []byte(id), []byte(other)), 0o600))
	}
}

// reading times the printing and acknowledging of n messages, which it has sent beforehand.
func (s *site) reading(mailbox string, n int) trial {
	read := s.cli("message", "inbox", "--as", mailbox, "--limit", strconv.Itoa(n), "--json")
	unread := func() int { return call(s, bus.FindPeer, bus.Target{Name: mailbox}).Unread }
	return func() time.Duration {
		s.fill(n, bus.Send{As: "lead", To: mailbox, Body: prose(bodySize)})
		before, took := unread(), read()
		expect(unread() == before-n, "the inbox of %s did not give %d messages", mailbox, n)
		return took
	}
}

// hearing times the way from the start of a sender until a reader that waits has printed the body.
func (s *site) hearing(program string, wait []string, send func(to, body string) []string) trial {
	return func() time.Duration {
		mark := bus.RandomHex(8)
		reader, sender := s.Command(s.ctx, program, wait...), s.Command(s.ctx, program, send("waiter", prose(bodySize-len(mark))+mark)...)
		printed := bufio.NewScanner(must(reader.StdoutPipe()))
		check(reader.Start())
		s.pause(settling)
		began := time.Now()
		check(sender.Start())
		for printed.Scan() && !strings.Contains(printed.Text(), mark) {
		}
		took, heard := time.Since(began), strings.Contains(printed.Text(), mark)
		for printed.Scan() {
		}
		check(sender.Wait())
		check(reader.Wait())
		expect(heard, "%s did not print the message", program)
		return took
	}
}

// countSyncs counts the fsyncs of the CLI and the daemon together. Where one takes milliseconds, they are what a send costs.
func (s *site) countSyncs(body string) {
	const sends = 20
	if _, err := exec.LookPath("strace"); err != nil {
		s.report(row{work: "fsyncs for a send: not counted, as strace is not installed"})
		return
	}
	check(s.StopDaemon())
	trace := filepath.Join(s.Dir, "syncs")
	strace := func(program string, args ...string) *exec.Cmd {
		flags := []string{"-f", "-qq", "-e", "trace=fsync,fdatasync", "-e", "signal=none", "-A", "-o", trace, s.Command(s.ctx, program).Path}
		return s.Command(s.ctx, "strace", append(flags, args...)...)
	}
	syncsOf := func(program string, args func(i int) []string) quantity {
		before := bytes.Count(must(os.ReadFile(trace)), []byte("sync("))
		for i := range sends {
			check(strace(program, args(i)...).Run())
		}
		return quantity{float64(bytes.Count(must(os.ReadFile(trace)), []byte("sync("))-before) / sends, "fsync"}
	}
	check(s.Background(strace("supercoded")).Stderr.Await(s.ctx, "msg=started"))
	s.must(sendArgs("worker", body)...)
	r := row{work: "fsyncs for a send", figure: syncsOf("supercode", func(int) []string { return sendArgs("worker", body) })}
	r.target = target{"1", func(figure, _ float64) bool { return figure == 1 }}
	if s.amq != "" {
		r.against, r.baseline = "AMQ", syncsOf(s.amq, func(int) []string { return s.amqSend("worker", body) })
	}
	s.report(r)

	const slow = 300 * time.Millisecond
	var asks []string
	for range sends + 3 {
		asks = append(asks, strings.TrimSpace(s.must("message", "ask", "--as", "lead", "worker", "--no-wait", body)))
	}
	s.must("message", "inbox", "--as", "worker", "--limit", strconv.Itoa(backlog))
	reply := func(i int) []string { return []string{"message", "reply", "--as", "worker", asks[i], body} }
	s.report(row{work: "fsyncs for a reply and its ask's receipt", figure: syncsOf("supercode", reply)})
	check(s.StopDaemon())

	// The receipt follows the acknowledgement. On a disk this slow, a reply's time says how many fsyncs it waits for.
	slowed := s.Command(s.ctx, "strace", "-f", "-o", os.DevNull, "-e", "trace=fsync",
		"-e", fmt.Sprint("inject=fsync:delay_exit=", slow.Microseconds()), s.Command(s.ctx, "supercoded").Path)
	check(s.Background(slowed).Stderr.Await(s.ctx, "msg=started"))
	var waits []time.Duration
	for i := sends; i < len(asks); i++ {
		s.must(sendArgs("worker", body)...) // which waits for the last receipt
		waits = append(waits, s.cli(reply(i)...)())
	}
	s.report(row{work: "fsyncs that a reply waits for", figure: quantity{float64(slices.Min(waits) / slow), "fsync"}, target: r.target})
	check(s.StopDaemon())
}
