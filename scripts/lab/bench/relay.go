package main

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness/claude"
	"supercode/handlers/harness/claude/peer"
	"supercode/handlers/sessions/relay"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// desk is the name of a Claude Code session in somebody's own terminal.
const desk = "desk"

func benchRelay(b *bench) {
	s := b.siteIn(b.newWorld(claude.Name))
	session, senders := s.openDesk(), numbered("sender", 5)
	s.create(senders...)
	// Each sender has a relay of its own, so each of these starts one.
	next := 0
	cold := b.medians(rounds{len(senders), time.Minute}, func() time.Duration {
		next++
		return s.relaying(senders[next-1])()
	})
	warm, bare := s.relaying(senders[len(senders)-1]), s.relayingBare(session)
	bare()
	// Claude Code would pace any more.
	m := b.medians(rounds{peer.Burst - 6, 20 * time.Second}, warm, bare)
	b.report(row{"From a send on the bus to the model of a session in its own terminal", m[0], "a bare relay", m[1], atMost(1.2)})
	b.report(row{work: "The same, when the relay must start", figure: cold[0], target: within(duration(time.Second / 2))})

	started := regexp.MustCompile(`a relay started.* pid=(\d+)`).FindAllStringSubmatch(s.DaemonLog(), -1)
	expect(len(started) == len(senders), "%d relays started for %d senders", len(started), len(senders))
	pid := must(strconv.Atoi(started[len(started)-1][1]))
	b.report(row{work: "Memory of a relay", figure: memory(pid, resident)})
	b.report(row{work: "Of that, what it shares with no other Claude Code", figure: memory(pid, anonymous)})
}

func (s *site) openDesk() bus.Peer {
	s.cleanups = append(s.cleanups, must(terminal.Claude(s.ctx, s.World, terminal.Options{}, "--name", desk)).Close)
	return s.deskAtRest()
}

func (s *site) deskAtRest() bus.Peer {
	return must(world.Until(s.ctx, s.World, bus.FindPeer, bus.Target{Name: desk}, func(p bus.Peer) bool {
		return p.Door == bus.RelayDoor && p.State == bus.SessionIdle && p.Unread == 0
	}))
}

// untilDesk is untilModel, after which it lets the terminal finish its turn and its drawing.
func (s *site) untilDesk(tell func(text string)) time.Duration {
	took := s.untilModel(tell)
	s.pause(4 * afterTurn)
	s.deskAtRest()
	return took
}

func (s *site) relaying(sender string) trial {
	return func() time.Duration {
		return s.untilDesk(func(text string) { call(s, bus.SendMessage, bus.Send{As: sender, To: desk, Body: text}) })
	}
}

// tray gives a relay its next send from memory, with no log behind it.
type tray chan peer.Call

func (t tray) Take(context.Context) (peer.Call, error) {
	select {
	case call := <-t:
		return call, nil
	default:
		return peer.Call{}, nil
	}
}

func (tray) File(context.Context, peer.Inbound) error { return nil }

func (s *site) relayingBare(to bus.Peer) trial {
	endpoint, queued := must(relay.Listen(home.Dir(s.Dir))), make(tray, 1)
	ctx, stop := context.WithCancel(s.ctx)
	var serving sync.WaitGroup
	serving.Go(func() { _ = endpoint.Serve(ctx) }) // a send fails if this does
	s.cleanup(func() { stop(); serving.Wait() })

	sockets := filepath.Join(s.Getenv("XDG_RUNTIME_DIR"), "cc-socks")
	config := peer.Config{
		Program: []string{must(world.Program(claude.Name))}, Path: s.Getenv("PATH"), Name: "bare",
		Dir: filepath.Join(s.Dir, "bare"), Sockets: sockets, Endpoint: endpoint.URL,
	}
	config.Key, _ = endpoint.Admit(queued)
	process := must(peer.Start(proc.Launch, config))
	s.cleanup(process.Close)
	return func() time.Duration {
		check(process.Ready(ctx))
		return s.untilDesk(func(text string) {
			queued <- peer.Call{To: peer.Address(filepath.Join(sockets, fmt.Sprint(to.PID, ".sock"))), Message: enveloped(text)}
			process.Begin(len(text))
			result := must(process.Result(ctx))
			expect(result.Success, "the bare relay said: %s", result.Message)
		})
	}
}
