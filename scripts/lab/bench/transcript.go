package main

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"supercode/bus"
	"supercode/handlers/harness/claude"
)

// benchTranscript counts the daemon's own CPU time, since the harness's work on its transcript would hide it.
func benchTranscript(b *bench) {
	const size = 100e6
	var resumes, relays []trial
	for _, padding := range []int{size, 0} {
		s := b.siteIn(b.newWorld(claude.Name))
		s.create("lead")
		s.host("worker", claude.Name)
		s.openDesk()
		mail, relay := s.mailing("worker"), s.relaying("lead")
		mail()
		relay()
		s.must("agent", "stop", "worker")
		s.pad("worker", padding)
		s.pad(desk, padding)
		// The daemon reads the padding once, as it would have while the session wrote it.
		mail()
		relay()
		resumes = append(resumes, func() time.Duration {
			s.must("agent", "stop", "worker")
			return s.daemonTime(mail)
		})
		relays = append(relays, func() time.Duration { return s.daemonTime(relay) })
	}
	m := b.medians(rounds{7, 8 * time.Second}, resumes...)
	b.report(row{"The daemon's CPU time for mail that resumes an agent with a 100 MB transcript", m[0], "a short one", m[1], atMost(1.5)})
	m = b.medians(rounds{11, 6 * time.Second}, relays...)
	b.report(row{"The same, for mail to a session in its own terminal", m[0], "a short one", m[1], atMost(1.5)})
}

func (s *site) daemonTime(work trial) time.Duration {
	before := cpuTime(s.pid)
	work()
	return cpuTime(s.pid) - before
}

// pad adds that many bytes to a session's transcript, in entries that are no part of its conversation.
func (s *site) pad(name string, size int) {
	peer := call(s, bus.FindPeer, bus.Target{Name: name})
	path, stored := claude.Transcript(s.Getenv("CLAUDE_CONFIG_DIR"), peer.Cwd, peer.SessionID)
	expect(stored, "%s has no transcript", name)
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0))
	defer file.Close()
	line := fmt.Appendf(nil, `{"type":"progress","sessionId":%q,"data":{"type":"bash_progress","output":%q}}`+"\n", peer.SessionID, prose(4000))
	must(file.Write(bytes.Repeat(line, size/len(line))))
}
