package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/world"
)

// bodySize is that of an ordinary message.
const bodySize = 512

// prose gives size bytes of text, with the quotes and line ends that JSON must escape.
func prose(size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "Commit %s changes how \"retry\" waits; please look at the test before it ships.\n", bus.RandomHex(8))
	}
	return text.String()[:size]
}

// site is a world whose daemon runs.
type site struct {
	*world.World
	*bench
	client *client.Client
	pid    int
}

func (b *bench) newWorld(harnesses ...string) *world.World {
	w := must(world.New(harnesses...))
	if b.keep {
		fmt.Fprintln(os.Stderr, "bench: keeping", w.Dir)
		b.cleanups = append(b.cleanups, w.StopDaemon)
	} else {
		b.cleanups = append(b.cleanups, w.Close)
	}
	return w
}

// newSite starts a daemon with those plain mailboxes.
func (b *bench) newSite(mailboxes ...string) *site {
	s := b.siteIn(b.newWorld())
	s.create(mailboxes...)
	return s
}

func (b *bench) siteIn(w *world.World) *site {
	s := &site{World: w, bench: b}
	s.connect()
	return s
}

// connect starts the daemon if need be.
func (s *site) connect() {
	s.must("whoami")
	s.client = must(client.Dial(s.State))
	s.cleanup(s.client.Close)
	s.pid = call(s, bus.DaemonStatus, bus.None{}).PID
}

func call[Request, Reply any](s *site, route bus.Route[Request, Reply], request Request) Reply {
	return must(client.Call(s.ctx, s.client, route, request))
}

func (s *site) create(mailboxes ...string) {
	s.parallel(64, len(mailboxes), func(i int) { call(s, bus.CreateAgent, bus.Agent{Name: mailboxes[i]}) })
}

// fill sends n copies of a message over the bus, and gives their ids.
func (s *site) fill(n int, send bus.Send) []string {
	send.Until = bus.Stored
	ids := make([]string, n)
	s.parallel(128, n, func(i int) { ids[i] = call(s, bus.SendMessage, send).ID })
	return ids
}

// parallel shares n pieces of work among that many goroutines.
func (b *bench) parallel(workers, n int, work func(i int)) {
	var running sync.WaitGroup
	failures := make(chan error, workers)
	for first := range min(workers, n) {
		running.Go(func() {
			failures <- attempt(func() {
				for i := first; i < n; i += workers {
					work(i)
				}
			})
		})
	}
	running.Wait()
	close(failures)
	for err := range failures {
		check(err)
	}
}

// must runs supercode, and gives what it printed.
func (s *site) must(args ...string) string {
	result := s.Run(args...)
	check(result.Err())
	return result.Stdout
}

// process times a whole process, from before its fork until it has been reaped.
func (s *site) process(program string, args ...string) trial {
	return func() time.Duration { return runTimed(s.Command(s.ctx, program, args...)) }
}

func (s *site) cli(args ...string) trial { return s.process("supercode", args...) }

// runTimed lets the output go to /dev/null, since reading it would add our own cost to every figure.
func runTimed(cmd *exec.Cmd) time.Duration {
	began := time.Now()
	err := cmd.Run()
	took := time.Since(began)
	expect(err == nil, "%.200q: %v", cmd.Args, err)
	return took
}

// emptyProgram builds the Go program that does nothing.
func (s *site) emptyProgram() string {
	path := filepath.Join(s.Dir, "empty")
	build := exec.CommandContext(s.ctx, "go", "build", "-buildvcs=false", "-o", path, "./scripts/lab/bench/empty")
	build.Dir, build.Stderr = must(world.Root()), os.Stderr
	check(build.Run())
	return path
}

// subscribe gives the function that waits for the next message on a subject.
func (s *site) subscribe(subject string) func() *nats.Msg {
	sub := must(s.client.Conn().SubscribeSync(subject))
	check(s.client.Conn().Flush())
	return func() *nats.Msg { return must(sub.NextMsgWithContext(s.ctx)) }
}
