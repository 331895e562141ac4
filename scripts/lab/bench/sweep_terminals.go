package main

import (
	"time"

	"supercode/bus"
	"supercode/scripts/lab/terminal"
	"supercode/scripts/lab/world"
)

// terminalProbes are the commands that need a terminal, or a session in one.
func terminalProbes() []probe {
	return []probe{
		{"`top --json`, 10,000 queued messages", true, command("top", "--json")},
		{"`top`, until it has drawn, with those 10,000 to scroll", true, func(l *load) trial { return l.drawing("hosted", "top") }},
		{"`open`, until Claude Code's prompt", false, func(l *load) trial {
			return func() time.Duration {
				l.must("agent", "start", "hosted")
				took := l.drawing("❯", "open", "hosted")()
				must(world.Until(l.ctx, l.World, bus.FindPeer, bus.Target{Name: "hosted"}, func(p bus.Peer) bool { return p.State == bus.SessionStopped }))
				return took
			}
		}},
		{"`name`", false, func(l *load) trial {
			l.openDesk()
			name := desk
			return func() time.Duration {
				last := name
				name = newName()
				return l.cli("name", last, name)()
			}
		}},
	}
}

// drawing times a command on a terminal, tmux's start included, until the screen shows text.
func (l *load) drawing(text string, args ...string) trial {
	return func() time.Duration {
		began := time.Now()
		term := must(terminal.Start(l.World, terminal.Options{}, "supercode", args...))
		defer func() { check(term.Close()) }()
		must(term.Await(l.ctx, text))
		return time.Since(began)
	}
}
